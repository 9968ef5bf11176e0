# The vector kernels of ext/simd.

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t, uintptr_t

cdef extern from "simd/kernels.h" nogil:
    enum:
        PT_TILE, PT_SEGMENT, PT_DIRECT, PT_GROUP, PT_PAD, PT_CHUNK, PT_SEED_TILE, PT_PANEL
        PT_LANES, PT_ALIGNMENT

    ctypedef struct pt_rows:
        const char *data
        ptrdiff_t d
        int doubles
        const double *origin
        const float *origin32
        double scale

    ctypedef struct pt_rounding:
        float step, squared, residual

    ctypedef struct pt_query:
        const uint8_t *bytes
        float base, factor, slack, along
        float *lower
        float *least
        const char *ahead
        const char *ahead_end

    ctypedef struct pt_mixture:
        ptrdiff_t k, stride, d, c
        float *offsets
        float *centers
        float *weights
        float *levels

    ctypedef struct pt_kernels:
        const char *name
        double (*exact)(const void *, int, const double *, ptrdiff_t) noexcept nogil
        void (*screen_floats)(const pt_rows *, const ptrdiff_t *, ptrdiff_t, const float *,
                              const float *, ptrdiff_t, float *, int32_t *, float *) noexcept nogil
        void (*frame_row)(const pt_rows *, ptrdiff_t, float *) noexcept nogil
        void (*magnitudes)(const void *, int, ptrdiff_t, double *) noexcept nogil
        void (*accumulate)(const void *, int, ptrdiff_t, double, double, const double *, int,
                           double *) noexcept nogil
        void (*potentials)(const float *, ptrdiff_t, ptrdiff_t, const float *, ptrdiff_t,
                           const float *, const float *, float *, ptrdiff_t,
                           double *) noexcept nogil
        void (*distances)(const double *, ptrdiff_t, const double *, ptrdiff_t, double *,
                          ptrdiff_t) noexcept nogil
        void (*distance_sums)(const double *, ptrdiff_t, const double *, ptrdiff_t,
                              double *) noexcept nogil
        void (*product)(const float *, ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t, const float *,
                        ptrdiff_t, ptrdiff_t, float *) noexcept nogil
        void (*costs)(const pt_mixture *, const float *, const float *, const int32_t *, float *,
                      float *) noexcept nogil
        void (*posteriors)(float *, ptrdiff_t, ptrdiff_t, ptrdiff_t, float *,
                           float *) noexcept nogil
        void (*tally)(const pt_mixture *, const float *, const int32_t *, const float *, float *,
                      float *) noexcept nogil
        pt_rounding (*quantise)(const float *, ptrdiff_t, int, uint8_t *) noexcept nogil
        void (*pack)(const uint8_t *, ptrdiff_t, ptrdiff_t, uint8_t *) noexcept nogil
        void (*screen_bytes)(pt_query *const *, ptrdiff_t, const uint8_t *, ptrdiff_t,
                             const float *, ptrdiff_t, ptrdiff_t, ptrdiff_t,
                             ptrdiff_t) noexcept nogil
        float (*rough)(const float *, const float *, ptrdiff_t) noexcept nogil
        float (*dot)(const float *, const float *, ptrdiff_t) noexcept nogil
        void (*blend)(float *, float, const float *, float, const float *, ptrdiff_t) noexcept nogil
        void (*hashes)(const void *, int, ptrdiff_t, ptrdiff_t, uint64_t, uint64_t *) noexcept nogil
        float (*cutoff)(const float *, ptrdiff_t, ptrdiff_t, float *, ptrdiff_t) noexcept nogil
        ptrdiff_t (*between)(const float *, ptrdiff_t, float, float, int32_t *) noexcept nogil
        void (*sparse_floats)(const void *, int, double, const int32_t *, ptrdiff_t, const float *,
                              float *) noexcept nogil
        void (*sparse_doubles)(const void *, int, double, const int32_t *, ptrdiff_t,
                               const double *, double *) noexcept nogil
        uint32_t (*within)(const float *, float) noexcept nogil
        float (*least)(const float *, ptrdiff_t) noexcept nogil

    const pt_kernels *pt_available(int index)
    int pt_lowest_bit(uint32_t bits)
    void pt_prefetch(const void *address)
