# SplitMix64 as a generator. It gives the same numbers on every platform.

cdef extern from "simd/kernels.h" nogil:
    const uint64_t GOLDEN "PT_GOLDEN"
    uint64_t mix "pt_mix" (uint64_t bits)


cdef inline double uniform(uint64_t *state) noexcept nogil:
    """The next number in [0, 1)."""
    state[0] += GOLDEN
    return (mix(state[0]) >> 11) * (1.0 / 9007199254740992.0)


cdef inline Py_ssize_t draw(const double *masses, Py_ssize_t count, uint64_t *state) noexcept nogil:
    """An index with probability in proportion to its mass, or -1 if all masses are zero."""
    cdef Py_ssize_t i, last = -1
    cdef double left = 0
    for i in range(count):
        left += masses[i]
    left *= uniform(state)
    for i in range(count):
        if masses[i] > 0:
            last = i
            left -= masses[i]
            if left < 0:
                break
    return last
