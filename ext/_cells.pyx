"""Passes over a column's cells, each at about the speed of memory. All release the GIL."""

from libc.math cimport INFINITY, NAN, fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memchr, memcmp, memcpy

import os

import numpy as np

cdef extern from "simd/kernels.h" nogil:
    void pt_prefetch(const void *address)

cdef const uint64_t ONES = 0x0101010101010101
cdef const uint64_t MIXER = 0x5851F42D4C957F2D
# So that no file can be made to collide. Codes follow the order of the rows, and not the hashes.
cdef uint64_t SEED = int.from_bytes(os.urandom(8), "little")
cdef double[20] POWERS = [10.0**i for i in range(20)]

cdef enum:
    BATCH = 32  # cells whose slots are fetched ahead
    TRIAL = 256  # cells that show whether a column is worth trying as plain decimals


cdef struct Chunk:
    const uint8_t *valid  # a bit for each cell, from bit `skipped`; NULL if no cell is null
    const int32_t *starts
    const uint8_t *data
    Py_ssize_t n, skipped, size


cdef struct Cell:
    const uint8_t *text
    Py_ssize_t length


cdef struct Distinct:
    const uint8_t *text
    uint64_t key
    int32_t length, count, first, spaces  # the spaces are doubled, plus 1 if it may be padded


cdef struct Slot:
    uint32_t tag
    int32_t code  # from 1; 0 is a free slot


cdef inline Cell cell_at(const Chunk *chunk, Py_ssize_t i) noexcept nogil:
    # A null is empty, and so is a cell that a damaged file puts outside its buffer.
    cdef Py_ssize_t start = chunk.starts[i], stop = chunk.starts[i + 1], bit = chunk.skipped + i
    cdef Cell cell
    cell.text, cell.length = chunk.data, 0
    if 0 <= start <= stop <= chunk.size and not (
        chunk.valid and not chunk.valid[bit >> 3] >> (bit & 7) & 1
    ):
        cell.text, cell.length = chunk.data + start, stop - start
    return cell


cdef inline uint64_t word_of(const Chunk *chunk, Cell cell) noexcept nogil:
    # The bytes of a cell of 1 to 8, with the first one lowest.
    cdef uint64_t word = 0
    if cell.text - chunk.data + 8 <= chunk.size:
        memcpy(&word, cell.text, 8)
        return word & (~<uint64_t>0 >> (64 - 8 * cell.length))
    memcpy(&word, cell.text, cell.length)
    return word


cdef inline double short_decimal(uint64_t word, Py_ssize_t length, uint8_t mark) noexcept nogil:
    # All bytes at once, since a loop over so few digits is mostly mispredicted branches.
    cdef uint64_t marks = word ^ (mark * ONES)
    marks = (marks - ONES) & ~marks & (0x80 * ONES)
    cdef uint64_t before = ((marks & (0 - marks)) >> 7) - 1  # the bytes ahead of the first mark
    cdef Py_ssize_t digits = length - (marks != 0), whole = ((before & ONES) * ONES) >> 56
    if not digits:
        return NAN
    word = (word & before) | (word >> 8 & ~before)
    word = word << (64 - 8 * digits) | (0x30 * ONES >> 8 >> (8 * digits - 8))
    if ((word + 0x46 * ONES) | (word - 0x30 * ONES)) & (0x80 * ONES):
        return NAN
    word = (word & (0x0F * ONES)) * 2561 >> 8
    word = (word & <uint64_t>0x00FF00FF00FF00FF) * 6553601 >> 16
    word = (word & <uint64_t>0x0000FFFF0000FFFF) * <uint64_t>42949672960001 >> 32
    return <int64_t>word / POWERS[digits - min(whole, digits)]


cdef inline double long_decimal(Cell cell, uint8_t mark) noexcept nogil:
    cdef uint64_t value = 0
    cdef Py_ssize_t at, point = -1
    cdef uint8_t digit
    if cell.length > 19:
        return NAN
    for at in range(cell.length):
        digit = cell.text[at] - 0x30
        if digit < 10:
            value = 10 * value + digit
        elif cell.text[at] == mark and point < 0:
            point = at
        else:
            return NAN
    if value >> 53:
        return NAN
    return <int64_t>value / POWERS[0 if point < 0 else cell.length - 1 - point]


cdef inline double decimal(const Chunk *chunk, Cell cell, uint8_t mark) noexcept nogil:
    # Both the digits and the power of ten are exact, so their quotient is rounded correctly.
    while cell.text[0] == 0x20 and cell.length > 1:
        cell.text, cell.length = cell.text + 1, cell.length - 1
    cdef bint negative = (cell.length > 1) & (cell.text[0] == 0x2D)
    cell.text += negative
    cell.length -= negative
    if cell.length > 8:
        return (1 - 2 * negative) * long_decimal(cell, mark)
    return (1 - 2 * negative) * short_decimal(word_of(chunk, cell), cell.length, mark)


cdef inline uint64_t key_of(const Chunk *chunk, Cell cell) noexcept nogil:
    # A text of up to 8 bytes is its own key.
    cdef uint64_t key = SEED, word
    cdef Py_ssize_t at = 0
    if cell.length <= 8:
        return word_of(chunk, cell) if cell.length else 0
    while at < cell.length:
        memcpy(&word, cell.text + min(at, cell.length - 8), 8)
        key = (key ^ word) * MIXER
        key ^= key >> 32
        at += 8
    return key


cdef inline uint64_t hash_of(uint64_t key, Py_ssize_t length) noexcept nogil:
    key = (key ^ SEED) * MIXER
    return (key ^ (key >> 32) ^ length) * MIXER


cdef inline Py_ssize_t inner_spaces(Cell cell) noexcept nogil:
    cdef Py_ssize_t first = 0, last = cell.length, at
    cdef uint8_t count = 0
    while first < last and cell.text[first] == 0x20:
        first += 1
    while first < last and cell.text[last - 1] == 0x20:
        last -= 1
    for at in range(first, min(last, first + 255)):
        count += cell.text[at] == 0x20
    return count


cdef const uint8_t *address(buffer, Py_ssize_t least) except NULL:
    if buffer is None and not least:
        return <const uint8_t *>b""
    if buffer is None or buffer.size < least or not buffer.is_cpu:
        raise ValueError("a buffer of the column is too short")
    return <const uint8_t *><size_t>buffer.address or <const uint8_t *>b""


cdef class Texts:
    """The cells of Arrow string arrays, end to end and where they lie. A null counts as empty."""

    cdef Chunk *chunks
    cdef Py_ssize_t n_chunks, n
    cdef list arrays  # which own the buffers

    def __cinit__(self, list arrays):
        cdef Chunk *chunk
        self.chunks, self.arrays = <Chunk *>calloc(len(arrays) + 1, sizeof(Chunk)), arrays[:]
        if not self.chunks:
            raise MemoryError
        for array in filter(len, arrays):
            valid, starts, data = array.buffers()
            chunk = self.chunks + self.n_chunks
            chunk.n, chunk.skipped, chunk.size = len(array), array.offset, data.size if data else 0
            chunk.starts = <const int32_t *>address(starts, 4 * (chunk.skipped + chunk.n + 1))
            chunk.starts += chunk.skipped
            chunk.data = address(data, 0)
            if valid is not None:
                chunk.valid = address(valid, (chunk.skipped + chunk.n + 7) // 8)
            self.n_chunks, self.n = self.n_chunks + 1, self.n + chunk.n
        if self.n >> 31:
            raise MemoryError("a column of text has too many cells")

    def __dealloc__(self):
        free(self.chunks)

    def holds_any(self, const uint8_t[::1] wanted):
        """Whether any of these bytes occurs. Those that lie under a null count too."""
        cdef Py_ssize_t c, j, start, stop
        cdef bint found = False
        with nogil:
            for c in range(self.n_chunks):
                start, stop = self.chunks[c].starts[0], self.chunks[c].starts[self.chunks[c].n]
                for j in range(wanted.shape[0] if 0 <= start < stop <= self.chunks[c].size else 0):
                    if not found and memchr(self.chunks[c].data + start, wanted[j], stop - start):
                        found = True
        return found

    def counts(self, uint8_t wanted):
        """How often each cell holds this byte."""
        cdef Py_ssize_t c, i, at, row = 0
        cdef int32_t count
        cdef Cell cell
        counts = np.empty(self.n, np.int32)
        cdef int32_t[::1] out = counts
        with nogil:
            for c in range(self.n_chunks):
                for i in range(self.chunks[c].n):
                    cell, count = cell_at(self.chunks + c, i), 0
                    for at in range(cell.length):
                        count += cell.text[at] == wanted
                    out[row], row = count, row + 1
        return counts

    def starting_with(self, const uint8_t[::1] wanted, Py_ssize_t shortest):
        """The rows of at least `shortest` bytes that start with one of these, in order.

        With a `shortest` of 0, the empty ones are among them.
        """
        cdef uint8_t[256] is_wanted = [0] * 256
        cdef Py_ssize_t c, i, row = 0, count = 0
        cdef Cell cell
        rows = np.empty(self.n + 1, np.int64)
        cdef int64_t[::1] out = rows
        for i in range(wanted.shape[0]):
            is_wanted[wanted[i]] = 1
        with nogil:
            for c in range(self.n_chunks):
                for i in range(self.chunks[c].n):
                    cell, out[count] = cell_at(self.chunks + c, i), row + i
                    count += (cell.length >= shortest) & (
                        is_wanted[cell.text[0]] if cell.length else 1
                    )
                row += self.chunks[c].n
        return rows[:count]

    def decimals(self, uint8_t mark):
        """Each cell as a float64 if it is like -12.5, else NaN; and the rows of those not empty.

        Returns None if most of the first cells have another form, as long fractions do.
        """
        cdef Py_ssize_t c, i, row = 0, count = 0
        cdef Chunk chunk
        cdef Cell cell
        cdef double value
        values, others = np.empty(self.n), np.empty(self.n + 1, np.int64)
        cdef double[::1] out = values
        cdef int64_t[::1] left = others
        with nogil:
            for c in range(self.n_chunks):
                chunk = self.chunks[c]
                for i in range(chunk.n):
                    cell = cell_at(&chunk, i)
                    out[row] = value = decimal(&chunk, cell, mark) if cell.length else NAN
                    if value != value and cell.length:
                        left[count], count = row, count + 1
                        if row < TRIAL < 2 * count:
                            with gil:
                                return None
                    row += 1
        return values, others[:count]

    def factorized(self):
        """Each cell's int32 index among the distinct texts, in the order that they first occur.

        An empty cell gets -1. Also returns, for each text, its length, its count, its first row,
        the spaces within its first 255 bytes, and whether either end may be white space.
        """
        cdef Py_ssize_t c, i, start, count, row = 0
        cdef Cell[BATCH] cells
        cdef uint64_t[BATCH] keys
        cdef Chunk chunk
        cdef _Dictionary known = _Dictionary(self.n)
        codes = np.empty(self.n, np.int32)
        cdef int32_t[::1] out = codes
        with nogil:
            for c in range(self.n_chunks):
                chunk, start = self.chunks[c], 0
                while start < chunk.n:
                    count = min(<Py_ssize_t>BATCH, chunk.n - start)
                    if 2 * (known.count + BATCH) > known.size:
                        with gil:
                            known.grow(row)
                    for i in range(count):
                        cells[i] = cell_at(&chunk, start + i)
                        keys[i] = key_of(&chunk, cells[i])
                        pt_prefetch(
                            known.slots + (hash_of(keys[i], cells[i].length) >> known.shift)
                        )
                    for i in range(count):
                        out[row + i] = (
                            known.code(cells[i], keys[i], row + i) if cells[i].length else -1
                        )
                    start, row = start + count, row + count
        lengths, counts, firsts, spaces = known.array[: known.count, 4:].T
        is_padded = (spaces & 1).astype(bool)
        return codes, lengths, counts.astype(np.intp), firsts.copy(), spaces >> 1, is_padded


cdef class _Dictionary:
    """A hash table with linear probing, at most half full, of the texts seen so far."""

    cdef Distinct *entries
    cdef Slot *slots
    cdef Py_ssize_t rows, count, size, shift
    cdef object array, table

    def __cinit__(self, Py_ssize_t rows):
        self.rows, self.array = rows, np.empty((0, sizeof(Distinct) // 4), np.int32)

    cdef int grow(self, Py_ssize_t done) except -1:
        # Where nearly every row so far was new, make room for all at once.
        cdef Py_ssize_t bits, code, at, wanted = max(4 * self.count, 1024)
        if self.count > 30_000 and 8 * self.count > 7 * done:
            wanted = self.rows
        bits = (2 * (min(wanted, self.rows) + BATCH)).bit_length()
        self.size, self.shift = <Py_ssize_t>1 << bits, 64 - bits
        array = np.empty((self.size // 2, self.array.shape[1]), np.int32)
        array[: self.count] = self.array[: self.count]
        self.array, self.table = array, np.zeros(self.size, np.int64)
        cdef int32_t[:, ::1] entries = self.array
        cdef int64_t[::1] table = self.table
        self.entries, self.slots = <Distinct *>&entries[0, 0], <Slot *>&table[0]
        cdef uint64_t hashed
        for code in range(self.count):
            hashed = hash_of(self.entries[code].key, self.entries[code].length)
            at = hashed >> self.shift
            while self.slots[at].code:
                at = (at + 1) & (self.size - 1)
            self.slots[at].tag, self.slots[at].code = <uint32_t>(hashed >> 8), code + 1
        return 0

    cdef inline int32_t code(self, Cell cell, uint64_t key, Py_ssize_t row) noexcept nogil:
        cdef uint64_t hashed = hash_of(key, cell.length)
        cdef Py_ssize_t at = hashed >> self.shift
        cdef Distinct *entry
        while self.slots[at].code:
            entry = self.entries + self.slots[at].code - 1
            if (
                self.slots[at].tag == <uint32_t>(hashed >> 8)
                and entry.key == key
                and entry.length == cell.length
                and (cell.length <= 8 or not memcmp(entry.text, cell.text, cell.length))
            ):
                entry.count += 1
                return self.slots[at].code - 1
            at = (at + 1) & (self.size - 1)
        entry = self.entries + self.count
        entry.text, entry.length, entry.key = cell.text, cell.length, key
        entry.count, entry.first = 1, row
        entry.spaces = 2 * inner_spaces(cell) + (
            not 0x20 < cell.text[0] < 0x80 or not 0x20 < cell.text[cell.length - 1] < 0x80
        )
        self.count += 1
        self.slots[at].tag, self.slots[at].code = <uint32_t>(hashed >> 8), self.count
        return self.count - 1


def quotes_are_paired(const uint8_t[::1] text, uint8_t separator):
    """Whether each quote in CSV lines opens a cell, closes one, or is doubled within one."""
    cdef Py_ssize_t at = 0, n = text.shape[0]
    cdef const uint8_t *quote
    cdef uint8_t outside
    cdef bint is_open = False, paired = True
    with nogil:
        while paired and at < n and (quote := <const uint8_t *>memchr(&text[at], 0x22, n - at)):
            at = quote - &text[0]
            outside = text[min(at + 1, n - 1) if is_open else max(at - 1, 0)]
            paired = outside == separator or outside in b'"\r\n'
            at, is_open = at + 1, not is_open
    return paired and not is_open


def survey(const double[::1] values):
    """The number of values that are not NaN, the least, the greatest, and whether all are whole."""
    cdef Py_ssize_t i, count = 0, fractions = 0
    cdef double x, low = INFINITY, high = -INFINITY, far = 4503599627370496.0  # 2 ** 52
    with nogil:
        for i in range(values.shape[0]):
            x = values[i]
            count += x == x
            low, high = x if x < low else low, x if x > high else high
            x = fabs(x)
            fractions += (x < far) & (x + far - far != x)
    return count, low, high, not fractions
