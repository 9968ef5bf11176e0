/* Every kernel, written once over the vector operations that the including target defines:
 * vf_* on FLOATS floats, vd_* on DOUBLES doubles and vi_* on FLOATS 32-bit integers.
 * kernels.h has the contracts. */

#define EACH(i, count) PT_UNROLL for (int i = 0; i < (count); i++)

PT_INLINE ptrdiff_t lesser(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

PT_INLINE vi vi_broadcast(const void *address) {
    int32_t value;
    memcpy(&value, address, sizeof value);
    return vi_set(value);
}

#include "loops_exact.h"
#include "loops_vectors.h"
#include "loops_floats.h"
#include "loops_pairs.h"
#include "loops_mixture.h"
#include "loops_sparse.h"
#ifdef BYTE_ROWS
#include "loops_bytes.h"
#endif

const pt_kernels TABLE = {
    NAME, exact, screen_floats, frame_row, magnitudes, accumulate, potentials, distances,
    distance_sums, product, costs, posteriors, tally, hashes, rough, dot, blend, within, least,
    cutoff, between, sparse_floats, sparse_doubles,
#ifdef BYTE_ROWS
    quantise, pack, screen_bytes,
#else
    NULL, NULL, NULL,
#endif
};
