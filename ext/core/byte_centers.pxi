# Centres rounded to bytes. With a row rounded likewise,
#     |x.c - x'.c'| <= |x - x'| |c| + |x'| |c - c'|
# turns their product into a lower bound on the distance. One direction may be taken out of
# both first, and their parts `along` it multiplied in float32.

cdef inline bint has_bytes(Py_ssize_t d) noexcept nogil:
    return simd.screen_bytes != NULL and 2 <= d <= 65536


cdef inline float deflation(Py_ssize_t d) noexcept nogil:
    """The share of a squared norm that is certain to survive float32 rounding in a bound."""
    return 1 - (d + 32) * 2.0 ** -23


@cython.final
cdef class ByteCenters(Owner):
    """`put` each changed centre, `pack` its group, and `settle`; then `ask` and `bound` rows."""

    cdef Py_ssize_t k, d, slots, padded, quads, center_bytes
    cdef uint8_t *quantised
    cdef uint8_t *packed
    cdef pt_rounding *roundings
    cdef float *terms
    cdef float roughness  # a centre's typical |c - c'| / |c|

    def __init__(self, Py_ssize_t k, Py_ssize_t d, Py_ssize_t slots):
        self.k, self.d, self.slots = k, d, slots
        self.padded, self.quads = round_up(d, PT_PAD), parts(d, 4)
        self.center_bytes = 4 * (self.quads + parts(d, PT_CHUNK))
        self.quantised = <uint8_t *>self.take(slots * self.padded)
        self.packed = <uint8_t *>self.take(slots * self.center_bytes)
        self.roundings = <pt_rounding *>self.take(slots * sizeof(pt_rounding))
        self.terms = <float *>self.take(16 * slots)

    cdef inline void put(self, Py_ssize_t label, const float *framed, float offset,
                         float along=0) noexcept nogil:
        """`offset` is added to every bound: at most the centre's squared norm, plus any bias."""
        self.roundings[label] = simd.quantise(framed, self.padded, 1,
                                              self.quantised + label * self.padded)
        self.terms[label], self.terms[self.slots + label] = offset, self.roundings[label].step
        self.terms[3 * self.slots + label] = along

    cdef inline void pack(self, Py_ssize_t first) noexcept nogil:
        simd.pack(self.quantised + first * self.padded, self.padded, self.quads,
                  self.packed + first * self.center_bytes)

    cdef void settle(self, Py_ssize_t count) noexcept nogil:
        """With the last term as B, the error is at most (|x - x'| + roughness |x'|) B."""
        cdef Py_ssize_t label
        cdef const pt_rounding *roundings = self.roundings
        cdef double roughness = 0
        for label in range(count):
            if roundings[label].step:
                roughness += roundings[label].residual / sqrtf(roundings[label].squared)
        self.roughness = max(roughness / min(count, self.k), 1e-3)
        for label in range(count):
            self.terms[2 * self.slots + label] = max(
                sqrtf(roundings[label].squared), roundings[label].residual / self.roughness
            )

    cdef inline void ask(self, pt_query *query, const uint8_t *row,
                         const pt_rounding *rounding, float along=0) noexcept nogil:
        query.bytes, query.along = row, -2 * along
        query.base = (rounding.squared + along * along) * deflation(self.d) - TINY
        query.factor = -2 * rounding.step
        query.slack = -2.01 * (
            rounding.residual + self.roughness * (sqrtf(rounding.squared) + rounding.residual)
        )

    cdef inline float upper(self, const pt_query *query, Py_ssize_t label) noexcept nogil:
        """The bound on the other side, but for float32 rounding."""
        return query.lower[label] - 2 * query.slack * self.terms[2 * self.slots + label]

    cdef inline void bound(self, pt_query **queries, Py_ssize_t count, Py_ssize_t first,
                           Py_ssize_t size, Py_ssize_t group) noexcept nogil:
        simd.screen_bytes(queries, count, self.packed, self.quads, self.terms, self.slots, first,
                          size, group)
