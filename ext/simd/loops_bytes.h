/* The 8-bit screen. Centres lie across the lanes, four columns to a lane, and rows are broadcast,
 * so any list of rows can meet any group of centres without being copied. */

#define STRIP (2 * FLOATS) /* centres in registers at once */
#define CHUNK_QUADS (PT_CHUNK / 4)

/* The largest sum of squares over the columns that share a 16-bit sum. */
PT_INLINE float widest_half(const float *x, ptrdiff_t padded) {
    static const float odd[16] = {0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1, 1};
    float widest = 0;
    for (ptrdiff_t first = 0; first < padded; first += PT_CHUNK) {
        vf squares = vf_set(0), half;
        for (ptrdiff_t j = first; j < lesser(padded, first + PT_CHUNK); j += FLOATS) {
            squares = vf_add(squares, vf_mul(vf_load(x + j), vf_load(x + j)));
        }
        half = vf_mul(squares, vf_load(odd));
        EACH(i, 2) {
            float sum = vf_sum(i ? half : vf_sub(squares, half));
            widest = sum > widest ? sum : widest;
        }
    }
    return widest;
}

static pt_rounding quantise(const float *__restrict x, ptrdiff_t padded, int center,
                            uint8_t *__restrict bytes) {
    const int bias = center ? 0 : ROW_BIAS;
    const vf magic = vf_set(0x1.8p23f + (float)bias); /* adding it rounds, into the lowest bits */
    pt_rounding result = {0, 0, 0};
    vf negated_peak = vf_set(0), squares = vf_set(0), residual = vf_set(0), inverse;
    for (ptrdiff_t j = 0; j < padded; j += FLOATS) {
        vf square = vf_mul(vf_load(x + j), vf_load(x + j));
        squares = vf_add(squares, square);
        negated_peak = vf_min(negated_peak, vf_sub(vf_set(0), square));
    }
    result.squared = vf_sum(squares);
    if (!(result.squared > 0x1p-100f && result.squared < 0x1p100f)) {
        memset(bytes, bias, (size_t)padded);
        result.residual = sqrtf(result.squared);
        return result;
    }
    result.step = sqrtf(-vf_least(negated_peak)) * (center ? 1.0f / 127 : 1.0f / ROW_LIMIT);
#ifdef NORM_LIMIT
    const float wide = sqrtf(widest_half(x, padded)) / NORM_LIMIT;
    result.step = wide > result.step ? wide : result.step;
#endif
    inverse = vf_set(1 / result.step);
    for (ptrdiff_t j = 0; j < padded; j += FLOATS) {
        vf value = vf_load(x + j), shifted = vf_fma(value, inverse, magic);
        vf lost = vf_fma(vf_sub(shifted, magic), vf_set(-result.step), value);
        residual = vf_add(residual, vf_mul(lost, lost));
        vi_store_bytes(bytes + j, vi_bits(shifted));
    }
    result.residual = sqrtf(vf_sum(residual));
    return result;
}

/* Each strip is a run of chunks. A chunk opens with the sums that cancel the rows' bias, then
 * holds four columns of every centre at a time. */
static void pack(const uint8_t *centers, ptrdiff_t padded, ptrdiff_t quads, uint8_t *packed) {
    const vi bias = vi_set((int32_t)(ROW_BIAS * 0x01010101u));
    for (int strip = 0; strip < PT_GROUP; strip += STRIP) {
        for (ptrdiff_t first = 0; first < quads; first += CHUNK_QUADS) {
            uint8_t *opening = packed;
            vi sums[2] = {vi_set(0), vi_set(0)};
            packed += 4 * STRIP;
            for (ptrdiff_t q = first; q < lesser(quads, first + CHUNK_QUADS); q++) {
                for (int c = 0; c < STRIP; c++) {
                    memcpy(packed + 4 * c, centers + (strip + c) * padded + 4 * q, 4);
                }
                EACH(v, 2) sums[v] = vi_dot(sums[v], bias, vi_load(packed + 4 * FLOATS * v));
                packed += 4 * STRIP;
            }
            EACH(v, 2) vi_store(opening + 4 * FLOATS * v, vi_dot_negate(sums[v]));
        }
    }
}

/* Dot products of `rows` rows with one chunk of a strip, which ends at column `stop`. */
PT_INLINE void chunk_products(const uint8_t *const *bytes, int rows, const uint8_t *chunk,
                              ptrdiff_t start, ptrdiff_t stop, vi sums[BYTE_ROWS][2]) {
    EACH(r, rows) {
        EACH(v, 2) sums[r][v] = vi_load(chunk + 4 * FLOATS * v);
    }
    for (ptrdiff_t j = start; j < stop; j += 4) {
        chunk += 4 * STRIP;
        vi low = vi_load(chunk), high = vi_load(chunk + 4 * FLOATS);
        EACH(r, rows) {
            vi row = vi_broadcast(bytes[r] + j);
            sums[r][0] = vi_dot(sums[r][0], row, low);
            sums[r][1] = vi_dot(sums[r][1], row, high);
        }
    }
    EACH(r, rows) {
        EACH(v, 2) sums[r][v] = vi_dot_finish(sums[r][v]);
    }
}

PT_INLINE void strip_products(const uint8_t *const *bytes, int rows, const uint8_t *strip,
                              ptrdiff_t quads, vi products[BYTE_ROWS][2]) {
    chunk_products(bytes, rows, strip, 0, lesser(4 * quads, PT_CHUNK), products);
    for (ptrdiff_t start = PT_CHUNK; start < 4 * quads; start += PT_CHUNK) {
        vi sums[BYTE_ROWS][2];
        strip += 4 * STRIP * (1 + CHUNK_QUADS);
        chunk_products(bytes, rows, strip, start, lesser(4 * quads, start + PT_CHUNK), sums);
        EACH(r, rows) {
            EACH(v, 2) products[r][v] = vi_add(products[r][v], sums[r][v]);
        }
    }
}

PT_INLINE void screen_rows(pt_query *const *queries, int rows, const uint8_t *packed,
                           ptrdiff_t quads, const float *terms, ptrdiff_t stride, ptrdiff_t first,
                           ptrdiff_t size, ptrdiff_t group) {
    const ptrdiff_t center_bytes = 4 * (quads + (quads + CHUNK_QUADS - 1) / CHUNK_QUADS);
    const uint8_t *bytes[BYTE_ROWS];
    vf lowest[BYTE_ROWS];
    EACH(r, rows) bytes[r] = queries[r]->bytes, lowest[r] = vf_set(INFINITY);
    for (ptrdiff_t at = first; at < first + size; at += STRIP) {
        vi products[BYTE_ROWS][2];
        strip_products(bytes, rows, packed + at * center_bytes, quads, products);
        EACH(r, rows) {
            const pt_query query = *queries[r];
            pt_prefetch(query.ahead);
            queries[r]->ahead += query.ahead_end - query.ahead > 64 ? 64 : 0;
            EACH(v, 2) {
                const float *term = terms + at + v * FLOATS;
                vf product = vf_mul(vf_from_ints(products[r][v]), vf_load(term + stride));
                vf lower = vf_add(vf_set(query.base), vf_load(term));
                lower = vf_fma(vf_set(query.slack), vf_load(term + 2 * stride), lower);
                lower = vf_fma(vf_set(query.along), vf_load(term + 3 * stride), lower);
                lower = vf_fma(vf_set(query.factor), product, lower);
                vf_store(query.lower + at + v * FLOATS, lower);
                lowest[r] = vf_min(lowest[r], lower);
            }
        }
    }
    EACH(r, rows) queries[r]->least[group] = vf_least(lowest[r]);
}

static void screen_bytes(pt_query *const *queries, ptrdiff_t count, const uint8_t *packed,
                         ptrdiff_t quads, const float *terms, ptrdiff_t stride, ptrdiff_t first,
                         ptrdiff_t size, ptrdiff_t group) {
#define ROWS(rows)                                                 \
    for (; count >= rows; count -= rows, queries += rows)          \
        screen_rows(queries, rows, packed, quads, terms, stride, first, size, group);
    ROWS(BYTE_ROWS)
    ROWS(4)
    ROWS(2)
    ROWS(1)
#undef ROWS
}
