/* The vector kernels, as one table of functions for each instruction set.
 *
 * Only `exact` decides which centre is nearest. `screen_floats` and `screen_bytes` work in low
 * precision and return rigorous bounds, which spare most calls to it. The screens see rows and
 * centres in a frame: moved to an origin inside the data and scaled by a power of two.
 */
#ifndef PARTITA_KERNELS_H
#define PARTITA_KERNELS_H

#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__) || defined(_M_X64)
#define PT_X86 1
#elif defined(__aarch64__) || defined(_M_ARM64)
#define PT_ARM 1
#if defined(__ARM_FEATURE_DOTPROD) || (defined(__linux__) && !defined(__clang__))
#define PT_ARM_DOT 1
#endif
#endif

enum {
    PT_TILE = 64,      /* the most rows that screen_floats transposes at once */
    PT_SEGMENT = 256,  /* centres told apart by the index in a distance's lowest bits */
    PT_DIRECT = 4,     /* up to this many columns, screen_floats subtracts before squaring */
    PT_GROUP = 32,     /* screen_bytes takes centres in multiples of this */
    PT_PAD = 16,       /* quantised rows are padded to a multiple of this many columns */
    PT_CHUNK = 128,    /* columns whose products may be summed in 16 bits */
    PT_SEED_TILE = 16, /* rows in a tile of `potentials` */
    PT_PANEL = 16,     /* points in a panel of `distances` and `distance_sums` */
    PT_LANES = 16      /* `product` and the mixture pad their rows to a multiple of this */
};

/* A C-contiguous matrix and its frame. */
typedef struct {
    const char *data;
    ptrdiff_t d;
    int doubles;           /* float64 if set, else float32 */
    const double *origin;  /* for float32 rows, every value is also a float32 */
    const float *origin32;
    double scale;
} pt_rows;

/* A vector x in the frame, rounded to bytes q. */
typedef struct {
    float step;     /* x is close to step * q */
    float squared;  /* |x|^2 */
    float residual; /* |x - step * q| */
} pt_rounding;

/* One row's part in a lower bound on a squared distance; see screen_bytes. */
typedef struct {
    const uint8_t *bytes;
    float base, factor, slack, along;
    float *lower; /* out: a bound for each centre */
    float *least; /* out: the least of those in each group */
    const char *ahead, *ahead_end; /* in, out: memory needed soon, fetched meanwhile line by line */
} pt_query;

/* A mixture's components lie across the lanes: each array below has rows of `stride` floats, one
 * for each of k components. A cost is a negative log-likelihood. */
typedef struct {
    ptrdiff_t k, stride;
    ptrdiff_t d, c; /* the numbers and the categories of a row */
    float *offsets; /* (1) the cost of a complete row at the centres; huge past k */
    float *centers; /* (d) the mean of each number's residual */
    float *weights; /* (d) the cost of a squared unit of distance from it */
    float *levels;  /* (levels + 1) the cost of each category; the last row is zero */
} pt_mixture;

typedef struct {
    const char *name;

    /* Squared distance in float64. Every target adds in the same order and gives the same bits. */
    double (*exact)(const void *row, int doubles, const double *center, ptrdiff_t d);

    /* For `count` rows, named by `index`, write the likely nearest centre and `gap`, a lower bound
     * on how much farther any other centre is. The label is certain where gap > 0. `centers`
     * holds fours of centres, each as d + 2 vectors of 4 floats: their indices modulo PT_SEGMENT
     * as int32, their squared norms, then each coordinate (times -2 if d > PT_DIRECT). Their norms
     * are at most 2^56. `tile` is scratch for PT_TILE * d floats. The outputs are written up to
     * the next multiple of PT_TILE. Unless `flat` is null, it holds the centres again, as rows
     * padded to PT_PAD by zeros before their last d % PT_PAD columns; d is then at least PT_PAD,
     * and `tile` has (k + 4) PT_TILE floats and four such rows. */
    void (*screen_floats)(const pt_rows *rows, const ptrdiff_t *index, ptrdiff_t count,
                          const float *centers, const float *flat, ptrdiff_t k, float *tile,
                          int32_t *labels, float *gaps);

    /* Write one row in the frame. */
    void (*frame_row)(const pt_rows *rows, ptrdiff_t row, float *out);

    /* Widen bounds[0], the largest magnitude (infinite or NaN if any value is), and bounds[1], the
     * smallest that is not zero, to cover `count` values. */
    void (*magnitudes)(const void *values, int doubles, ptrdiff_t count, double *bounds);

    /* Add weight * (row, unit) to `sums` (levels, d + 1), split so that no addition rounds: level
     * l takes what is left of a term after rounding it by adding and subtracting magic[l]. */
    void (*accumulate)(const void *row, int doubles, ptrdiff_t d, double weight, double unit,
                       const double *magic, int levels, double *sums);

    /* For each of `n_points` points (a multiple of 4), write to out[point * stride + row] the
     * lesser of closest[row] and the squared distance, and to totals[point] their weighted sum.
     * `tiles` is (n_tiles, d, PT_SEED_TILE). Every target gives the same bits. */
    void (*potentials)(const float *tiles, ptrdiff_t n_tiles, ptrdiff_t d, const float *points,
                       ptrdiff_t n_points, const float *closest, const float *weights, float *out,
                       ptrdiff_t stride, double *totals);

    /* Euclidean distances from `count` points to those of a panel (d, PT_PANEL): written to
     * out[point * stride + lane], or added up into sums[lane]. */
    void (*distances)(const double *panel, ptrdiff_t d, const double *points, ptrdiff_t count,
                      double *out, ptrdiff_t stride);
    void (*distance_sums)(const double *panel, ptrdiff_t d, const double *points, ptrdiff_t count,
                          double *sums);

    /* out (rows, columns) += a (rows, inner) times b (inner, columns), adding in the order of
     * `inner`. a[i, l] is a[i * row_step + l * inner_step]. The rows of b and out are `stride`
     * floats apart, and are read and written up to the next multiple of the target's vector length,
     * which divides PT_LANES. */
    void (*product)(const float *a, ptrdiff_t row_step, ptrdiff_t inner_step, ptrdiff_t rows,
                    ptrdiff_t inner, const float *b, ptrdiff_t columns, ptrdiff_t stride,
                    float *out);

    /* One row's cost in each component, from its residuals and its indices into `levels`.
     * Unless `scales` is null, it multiplies each squared distance. Those go to `squares` (d). */
    void (*costs)(const pt_mixture *mixture, const float *residuals, const float *scales,
                  const int32_t *codes, float *squares, float *out);

    /* For `count` rows of costs, write the least and the sum of exp(least - cost), and replace
     * the costs by the posterior probabilities. */
    void (*posteriors)(float *costs, ptrdiff_t count, ptrdiff_t k, ptrdiff_t stride, float *least,
                       float *totals);

    /* Add one row's posteriors to the rows `codes` of `counts`, and unless `squares` is null,
     * their products with it to `square_sums`. */
    void (*tally)(const pt_mixture *mixture, const float *posteriors, const int32_t *codes,
                  const float *squares, float *counts, float *square_sums);

    /* For each of `count` rows, add up a mix of every value's float64 bits with a salt that
     * differs by column. Zeros of either sign count alike, and so do all NaNs. */
    void (*hashes)(const void *rows, int doubles, ptrdiff_t count, ptrdiff_t d, uint64_t salt,
                   uint64_t *out);

    /* Squared distance in float32, off by under (d / 4 + 32) 2^-24 of itself unless out of range.
     * It, `dot` and `blend` give the same bits on every target. */
    float (*rough)(const float *row, const float *center, ptrdiff_t d);
    float (*dot)(const float *a, const float *b, ptrdiff_t d);

    /* out = a x + b y, for a multiple of PT_PAD values. `out` may be x or y. */
    void (*blend)(float *out, float a, const float *x, float b, const float *y, ptrdiff_t padded);

    /* Bit j is set if values[j] <= limit, for PT_GROUP values. */
    uint32_t (*within)(const float *values, float limit);

    /* The least of `count` values. Here and below, `count` is a multiple of PT_GROUP. */
    float (*least)(const float *values, ptrdiff_t count);

    /* A value that m of the values do not exceed, and seldom many more. `minima` is scratch for
     * `width` floats, a multiple of PT_GROUP that is at least m. */
    float (*cutoff)(const float *values, ptrdiff_t count, ptrdiff_t m, float *minima,
                    ptrdiff_t width);

    /* List the positions at which low < value <= high, and return how many there are. */
    ptrdiff_t (*between)(const float *values, ptrdiff_t count, float low, float high,
                         int32_t *found);

    /* The products of a sparse row, times `scale`, with the centres of a panel: (d, PT_GROUP) in
     * float32, or (d, PT_PANEL) in float64. Every target gives the same bits. */
    void (*sparse_floats)(const void *values, int doubles, double scale, const int32_t *columns,
                          ptrdiff_t count, const float *panel, float *out);
    void (*sparse_doubles)(const void *values, int doubles, double scale, const int32_t *columns,
                           ptrdiff_t count, const double *panel, double *out);

    /* The rest is null on targets that multiply bytes no faster than floats. */

    /* Round x (`padded` floats, zero past the last column) as a row or as a centre. */
    pt_rounding (*quantise)(const float *x, ptrdiff_t padded, int center, uint8_t *bytes);

    /* Lay out PT_GROUP quantised centres, `padded` bytes apart, for screen_bytes. `packed` takes
     * PT_GROUP * 4 * (quads + chunks) bytes, where quads is d / 4 and chunks d / PT_CHUNK, both
     * rounded up. */
    void (*pack)(const uint8_t *centers, ptrdiff_t padded, ptrdiff_t quads, uint8_t *packed);

    /* For each query and each centre j of `size` from `first` (a multiple of PT_GROUP; `size`
     * may be rounded up as far as the next), write
     *     lower[j] = base + terms[0][j] + factor * terms[1][j] * (bytes . centre j's bytes)
     *                + slack * terms[2][j] + along * terms[3][j],
     * where terms is (4, stride), and their minimum to least[group]. `packed` starts at centre 0. */
    void (*screen_bytes)(pt_query *const *queries, ptrdiff_t count, const uint8_t *packed,
                         ptrdiff_t quads, const float *terms, ptrdiff_t stride, ptrdiff_t first,
                         ptrdiff_t size, ptrdiff_t group);
} pt_kernels;

/* The index-th best table that this CPU can run, or null past the last. */
const pt_kernels *pt_available(int index);

/* Allocations start on a cache line, except where the slack would hide an overrun. */
#ifdef PT_SANITIZED
#define PT_ALIGNMENT 8
#else
#define PT_ALIGNMENT 64
#endif

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#define PT_INLINE static __forceinline
#define PT_UNROLL
#ifdef PT_X86
#define pt_prefetch(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#else
#define pt_prefetch(address) __prefetch(address)
#endif
PT_INLINE int pt_lowest_bit(uint32_t bits) {
    unsigned long index;
    _BitScanForward(&index, bits);
    return (int)index;
}
#else
#define PT_INLINE static inline __attribute__((always_inline))
#define PT_UNROLL _Pragma("GCC unroll 16")
/* Without the asm, GCC finds that a function which only prefetches does nothing, and drops it. */
#define pt_prefetch(address) do { __builtin_prefetch(address); __asm__ volatile(""); } while (0)
#define pt_lowest_bit(bits) __builtin_ctz(bits)
#endif

/* SplitMix64's finaliser. */
#define PT_GOLDEN 0x9E3779B97F4A7C15ULL
PT_INLINE uint64_t pt_mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL;
    return bits ^ bits >> 31;
}

/* Let the functions between these two use more instructions. MSVC allows them anyway. */
#define PT_PRAGMA(words) _Pragma(#words)
#if defined(PT_EMULATED) || (defined(_MSC_VER) && !defined(__clang__))
#define PT_BEGIN_TARGET(features)
#define PT_END_TARGET
#elif defined(__clang__)
#define PT_BEGIN_TARGET(features) \
    PT_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define PT_END_TARGET _Pragma("clang attribute pop")
#else
#define PT_BEGIN_TARGET(features) _Pragma("GCC push_options") PT_PRAGMA(GCC target(features))
#define PT_END_TARGET _Pragma("GCC pop_options")
#endif

#endif
