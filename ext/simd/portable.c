/* Plain C in groups of four lanes, which compilers map to whatever vectors the baseline has. */
#include <math.h>
#include <string.h>

#include "kernels.h"

#define FLOATS 4
#define DOUBLES 2
typedef struct { float lane[FLOATS]; } vf;
typedef struct { double lane[DOUBLES]; } vd;
typedef struct { int32_t lane[FLOATS]; } vi;

#define LANEWISE(type, signature, value)                                              \
    PT_INLINE type signature {                                                        \
        type result;                                                                  \
        for (size_t i = 0; i < sizeof result.lane / sizeof result.lane[0]; i++)       \
            result.lane[i] = value;                                                   \
        return result;                                                                \
    }
#define A a.lane[i]
#define B b.lane[i]
#define ARITHMETIC(type, scalar, root)                                                \
    LANEWISE(type, type##_load(const scalar *from), from[i])                          \
    LANEWISE(type, type##_set(scalar value), value)                                   \
    LANEWISE(type, type##_add(type a, type b), A + B)                                 \
    LANEWISE(type, type##_sub(type a, type b), A - B)                                 \
    LANEWISE(type, type##_mul(type a, type b), A * B)                                 \
    LANEWISE(type, type##_fma(type a, type b, type c), A * B + c.lane[i])             \
    LANEWISE(type, type##_sqrt(type a), root(A))                                      \
    PT_INLINE void type##_store(scalar *to, type a) { memcpy(to, &a, sizeof a); }

ARITHMETIC(vf, float, sqrtf)
ARITHMETIC(vd, double, sqrt)
LANEWISE(vf, vf_min(vf a, vf b), A < B ? A : B)
LANEWISE(vf, vf_max(vf a, vf b), A > B ? A : B)
LANEWISE(vd, vd_widen(const float *from), from[i])
LANEWISE(vi, vi_set(int32_t value), value)
LANEWISE(vi, vi_add(vi a, vi b), A + B)
LANEWISE(vi, vi_and(vi a, vi b), A & B)
LANEWISE(vi, vi_or(vi a, vi b), A | B)
LANEWISE(vi, vi_min(vi a, vi b), A < B ? A : B)
LANEWISE(vi, vi_max(vi a, vi b), A > B ? A : B)
LANEWISE(vi, vi_if_less(vi a, vi b, vi yes, vi no), A < B ? yes.lane[i] : no.lane[i])
LANEWISE(vi, vi_count_less(vi counts, vf a, vf b), counts.lane[i] + (A < B))

PT_INLINE uint32_t vf_at_most(vf a, vf b) {
    uint32_t bits = 0;
    for (int i = 0; i < FLOATS; i++) bits |= (uint32_t)(A <= B) << i;
    return bits;
}

PT_INLINE float vf_sum(vf a) { return (a.lane[0] + a.lane[2]) + (a.lane[1] + a.lane[3]); }

PT_INLINE void store_sums(float *out, vf a, vf b, vf c, vf d) {
    out[0] = vf_sum(a), out[1] = vf_sum(b), out[2] = vf_sum(c), out[3] = vf_sum(d);
}

PT_INLINE float vf_least(vf a) {
    float least = a.lane[0];
    for (int i = 1; i < FLOATS; i++) least = A < least ? A : least;
    return least;
}

PT_INLINE void vi_store(void *to, vi a) { memcpy(to, &a, sizeof a); }

PT_INLINE vi vi_bits(vf a) {
    vi bits;
    memcpy(&bits, &a, sizeof a);
    return bits;
}

PT_INLINE vf vf_from_bits(vi bits) {
    vf a;
    memcpy(&a, &bits, sizeof a);
    return a;
}

#define ROW_VECTORS 2
#define TABLE pt_portable
#define NAME "portable"
#include "loops.h"
