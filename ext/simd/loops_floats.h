/* The float32 screen. Rows lie across the lanes, so the search for the two nearest centres needs
 * no step across lanes, and no distance is ever stored. */

#define TILE (ROW_VECTORS * FLOATS)

PT_INLINE float framed(const pt_rows *rows, const char *row, int doubles, ptrdiff_t j) {
    if (doubles) return (float)((((const double *)row)[j] - rows->origin[j]) * rows->scale);
    return (((const float *)row)[j] - rows->origin32[j]) * (float)rows->scale;
}

static void frame_row(const pt_rows *source, ptrdiff_t row, float *__restrict out) {
    const pt_rows rows = *source;
    const char *x = rows.data + row * rows.d * (rows.doubles ? 8 : 4);
    if (rows.doubles) for (ptrdiff_t j = 0; j < rows.d; j++) out[j] = framed(&rows, x, 1, j);
    else for (ptrdiff_t j = 0; j < rows.d; j++) out[j] = framed(&rows, x, 0, j);
}

/* Fill tile (d, TILE) from the first rows of `index`, repeating the last if there are too few. */
PT_INLINE void transpose(const pt_rows rows, int doubles, ptrdiff_t d, const ptrdiff_t *index,
                         ptrdiff_t count, float *__restrict tile) {
    const ptrdiff_t bytes = d * (doubles ? 8 : 4);
    for (int r = 0; r < TILE; r += 4) {
        const char *x[4];
        ptrdiff_t j = 0;
        EACH(q, 4) x[q] = rows.data + index[lesser(r + q, count - 1)] * bytes;
        if (d > PT_DIRECT && r + TILE + 4 <= count) {
            EACH(q, 4) {
                const char *next = rows.data + index[r + TILE + q] * bytes;
                for (ptrdiff_t at = 0; at < lesser(bytes, 512); at += 64) pt_prefetch(next + at);
                pt_prefetch(next + bytes - 1);
            }
        }
#ifdef HAS_QUADS
        for (; j + 4 <= d; j += 4) {
            quad quads[4];
            EACH(q, 4) {
                quads[q] = doubles
                    ? quad_frame64((const double *)x[q] + j, rows.origin + j, rows.scale)
                    : quad_frame32((const float *)x[q] + j, rows.origin32 + j, (float)rows.scale);
            }
            quad_store_transposed(tile + j * TILE + r, TILE, quads);
        }
#endif
        for (; j < d; j++) {
            EACH(q, 4) tile[j * TILE + r + q] = framed(&rows, x[q], doubles, j);
        }
    }
}

PT_INLINE vf moved(const pt_rows rows, const char *row, int doubles, ptrdiff_t j, vf scales) {
    float lanes[FLOATS];
    if (!doubles) {
        return vf_mul(vf_sub(vf_load((const float *)row + j), vf_load(rows.origin32 + j)), scales);
    }
    for (int lane = 0; lane < FLOATS; lane++) lanes[lane] = framed(&rows, row, 1, j + lane);
    return vf_mul(vf_load(lanes), scales);
}

/* With few centres and many columns, transposing costs more than the products. So take those along
 * the rows, and fill tile (1 + k, TILE) with the rows' squared norms and then their products. A
 * row's last PT_PAD columns are read as one run, with zeros for those that were read before. */
PT_INLINE void along_rows(const pt_rows rows, int doubles, const ptrdiff_t *index, ptrdiff_t count,
                          const float *flat, ptrdiff_t k, float *tile) {
    const ptrdiff_t padded = (rows.d + PT_PAD - 1) / PT_PAD * PT_PAD, overlap = padded - rows.d;
    const ptrdiff_t bytes = rows.d * (doubles ? 8 : 4), ahead = 4 + 6144 / bytes;
    const float scale = doubles ? 1 : (float)rows.scale;
    float *four = tile + (k + 4) * PT_TILE, last[PT_PAD];
    for (int j = 0; j < PT_PAD; j++) last[j] = j < overlap ? 0 : scale;
    for (int r = 0; r < TILE; r += 4) {
        const char *row[4], *next[4];
        vf sums[ROW_VECTORS][4], norms[4];
        EACH(q, 4) {
            row[q] = rows.data + index[lesser(r + q, count - 1)] * bytes;
            next[q] = rows.data + index[lesser(r + q + ahead, count - 1)] * bytes;
            pt_prefetch(next[q] + bytes - 1);
            norms[q] = vf_set(0);
        }
#define PRODUCTS(load)                                                                         \
    EACH(c, ROW_VECTORS) EACH(q, 4) sums[c][q] = vf_set(0);                                    \
    for (ptrdiff_t j = 0; j < padded; j += FLOATS) {                                           \
        vf x[4];                                                                               \
        EACH(q, 4) load;                                                                       \
        EACH(c, ROW_VECTORS) {                                                                 \
            vf center = vf_load(flat + (at + c) * padded + j);                                 \
            EACH(q, 4) sums[c][q] = vf_fma(x[q], center, sums[c][q]);                          \
        }                                                                                      \
    }                                                                                          \
    EACH(c, ROW_VECTORS) {                                                                     \
        store_sums(tile + (1 + at + c) * TILE + r, sums[c][0], sums[c][1], sums[c][2], sums[c][3]); \
    }
        ptrdiff_t at = 0, fetched = 0;
        const ptrdiff_t pace = bytes / ((k + 3) / 4 * 4 / ROW_VECTORS * (padded / FLOATS)) + 1;
        PRODUCTS({
            const int inner = j < padded - PT_PAD;
            const vf scales = inner ? vf_set(scale) : vf_load(last + (j - (padded - PT_PAD)));
            x[q] = moved(rows, row[q], doubles, inner ? j : j - overlap, scales);
            norms[q] = vf_fma(x[q], x[q], norms[q]);
            vf_store(four + q * padded + j, x[q]);
            pt_prefetch(next[q] + fetched);
            fetched += q == 3 ? pace : 0;
        })
        store_sums(tile + r, norms[0], norms[1], norms[2], norms[3]);
        for (at = ROW_VECTORS; at < (k + 3) / 4 * 4; at += ROW_VECTORS) {
            PRODUCTS({
                x[q] = vf_load(four + q * padded + j);
                pt_prefetch(next[q] + fetched);
                fetched += q == 3 ? pace : 0;
            })
        }
#undef PRODUCTS
    }
}

/* Squared distances from the tile to four centres. */
PT_INLINE void four_distances(const float *tile, ptrdiff_t d, int direct, const vf *norms,
                              const float *four, const float *products, vf out[4][ROW_VECTORS]) {
    EACH(c, 4) {
        EACH(v, ROW_VECTORS) out[c][v] = direct ? vf_set(0) : vf_add(norms[v], vf_set(four[4 + c]));
    }
    if (products) {
        EACH(c, 4) {
            EACH(v, ROW_VECTORS) {
                out[c][v] = vf_fma(vf_load(products + c * TILE + v * FLOATS), vf_set(-2), out[c][v]);
            }
        }
        return;
    }
    for (ptrdiff_t j = 0; j < d; j++) {
        vf x[ROW_VECTORS];
        EACH(v, ROW_VECTORS) x[v] = vf_load(tile + j * TILE + v * FLOATS);
        EACH(c, 4) {
            vf center = vf_set(four[8 + 4 * j + c]);
            EACH(v, ROW_VECTORS) {
                vf step = vf_sub(x[v], center);
                out[c][v] = direct ? vf_fma(step, step, out[c][v]) : vf_fma(x[v], center, out[c][v]);
            }
        }
    }
}

/* A computed squared distance D is off by at most of_norm * |x|^2 + of_distance * D.
 *
 * With u = 2^-24, expanding the square costs (2d + 8) u (|x| + |c|)^2 at the very most, and
 * |c| <= |x| + sqrt(D) turns (|x| + |c|)^2 into 8 |x|^2 + 2 D, so far centres loosen nothing.
 * Only d u |x|^2 of that comes from the row's norm. Subtracting first, the frame's rounding moves
 * the distance by 2 u |x|, which is under 2^-29 |x|^2 + 2^-16 D in its square. The index in the
 * lowest eight bits costs 2^-15 D. What is left of 2^-14 covers the roots below. */
PT_INLINE vf certain_gap(vi best, vi second, vf norm, ptrdiff_t d, int direct) {
    const float u = 0x1p-24f;
    const float of_norm = direct ? 0x1p-29f : (9 * (float)d + 64) * u;
    const float of_distance = 0x1p-14f + (direct ? 0 : (3 * (float)d + 24) * u);
    vf error = vf_fma(norm, vf_set(of_norm * (1 + of_distance)), vf_set(0x1p-100f));
    vf high = vf_fma(vf_max(vf_from_bits(best), vf_set(0)), vf_set(1 + of_distance), error);
    vf low = vf_sub(vf_mul(vf_from_bits(second), vf_set(1 - of_distance)), error);
    vf gap = vf_sub(vf_sqrt(vf_max(low, vf_set(0))), vf_sqrt(high));
    /* Past 2^100 a square may have overflowed, or the winner be a stand-in for a far centre. */
    vi size = vi_max(vi_and(vi_bits(norm), vi_set(INT32_MAX)), best);
    return vf_from_bits(vi_if_less(size, vi_bits(vf_set(0x1p100f)), vi_bits(gap), vi_set(0)));
}

PT_INLINE void screen_tile(const float *tile, ptrdiff_t d, int direct, int along,
                           const float *centers, ptrdiff_t k, int32_t *labels, float *gaps) {
    vf norms[ROW_VECTORS];
    vi best[ROW_VECTORS], second[ROW_VECTORS], segment[ROW_VECTORS];
    EACH(v, ROW_VECTORS) {
        norms[v] = along ? vf_load(tile + v * FLOATS) : vf_set(0);
        best[v] = second[v] = vi_bits(vf_set(0x1p120f));
        segment[v] = vi_set(0);
    }
    for (ptrdiff_t j = 0; j < (along ? 0 : d); j++) {
        EACH(v, ROW_VECTORS) {
            vf x = vf_load(tile + j * TILE + v * FLOATS);
            norms[v] = vf_fma(x, x, norms[v]);
        }
    }
    for (ptrdiff_t first = 0; first < k; first += PT_SEGMENT) {
        vi before[ROW_VECTORS];
        EACH(v, ROW_VECTORS) before[v] = best[v];
        for (ptrdiff_t at = first; at < lesser(k, first + PT_SEGMENT); at += 4) {
            const float *four = centers + at * (d + 2);
            vf found[4][ROW_VECTORS];
            four_distances(tile, d, direct, norms, four, along ? tile + (1 + at) * TILE : NULL, found);
            /* As integers, these keys order by distance and carry their centre with them. Two
             * that rounding made negative order wrongly, but then the gap is not positive. */
            EACH(c, 4) {
                vi center = vi_broadcast(four + c);
                EACH(v, ROW_VECTORS) {
                    vi key = vi_or(vi_and(vi_bits(found[c][v]), vi_set(-PT_SEGMENT)), center);
                    second[v] = vi_min(second[v], vi_max(best[v], key));
                    best[v] = vi_min(best[v], key);
                }
            }
        }
        EACH(v, ROW_VECTORS) {
            segment[v] = vi_if_less(best[v], before[v], vi_set((int32_t)first), segment[v]);
        }
    }
    EACH(v, ROW_VECTORS) {
        vi_store(labels + v * FLOATS, vi_add(segment[v], vi_and(best[v], vi_set(PT_SEGMENT - 1))));
        vf_store(gaps + v * FLOATS, certain_gap(best[v], second[v], norms[v], d, direct));
    }
}

PT_INLINE void screen_shaped(const pt_rows *rows, ptrdiff_t d, int direct, const ptrdiff_t *index,
                             ptrdiff_t count, const float *centers, ptrdiff_t k, float *tile,
                             int32_t *labels, float *gaps) {
    for (ptrdiff_t at = 0; at < count; at += TILE) {
        if (rows->doubles) transpose(*rows, 1, d, index + at, count - at, tile);
        else transpose(*rows, 0, d, index + at, count - at, tile);
        screen_tile(tile, d, direct, 0, centers, k, labels + at, gaps + at);
    }
}

static void screen_floats(const pt_rows *rows, const ptrdiff_t *index, ptrdiff_t count,
                          const float *centers, const float *flat, ptrdiff_t k, float *tile,
                          int32_t *labels, float *gaps) {
    if (flat) {
        for (ptrdiff_t at = 0; at < count; at += TILE) {
            if (rows->doubles) along_rows(*rows, 1, index + at, count - at, flat, k, tile);
            else along_rows(*rows, 0, index + at, count - at, flat, k, tile);
            screen_tile(tile, rows->d, 0, 1, centers, k, labels + at, gaps + at);
        }
        return;
    }
#define SHAPED(d, direct) screen_shaped(rows, d, direct, index, count, centers, k, tile, labels, gaps)
    switch (rows->d) {
    case 1: SHAPED(1, 1); break;
    case 2: SHAPED(2, 1); break;
    case 3: SHAPED(3, 1); break;
    case PT_DIRECT: SHAPED(PT_DIRECT, 1); break;
    default: SHAPED(rows->d, 0);
    }
#undef SHAPED
}
