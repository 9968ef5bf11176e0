/* The passes of expectation-maximisation, and the small matrix products around them. */

PT_INLINE void product_tile(const float *a, ptrdiff_t row_step, ptrdiff_t inner_step,
                            ptrdiff_t inner, const float *b, ptrdiff_t stride, float *out,
                            int rows, int vectors) {
    vf sums[8][2];
    EACH(i, rows) {
        EACH(v, vectors) sums[i][v] = vf_load(out + i * stride + v * FLOATS);
    }
    for (ptrdiff_t l = 0; l < inner; l++, a += inner_step, b += stride) {
        vf right[2];
        EACH(v, vectors) right[v] = vf_load(b + v * FLOATS);
        EACH(i, rows) {
            vf left = vf_set(a[i * row_step]);
            EACH(v, vectors) sums[i][v] = vf_fma(left, right[v], sums[i][v]);
        }
    }
    EACH(i, rows) {
        EACH(v, vectors) vf_store(out + i * stride + v * FLOATS, sums[i][v]);
    }
}

static void product(const float *a, ptrdiff_t row_step, ptrdiff_t inner_step, ptrdiff_t rows,
                    ptrdiff_t inner, const float *b, ptrdiff_t columns, ptrdiff_t stride,
                    float *out) {
#define TILES(height, vectors)                                                  \
    for (; i + height <= rows; i += height)                                     \
    product_tile(a + i * row_step, row_step, inner_step, inner, b + j, stride,  \
                 out + i * stride + j, height, vectors)
    for (ptrdiff_t j = 0; j < columns; j += 2 * FLOATS) {
        ptrdiff_t i = 0;
        if (j + FLOATS < columns) {
            TILES(4, 2);
            TILES(1, 2);
        } else {
            TILES(8, 1);
            TILES(4, 1);
            TILES(1, 1);
        }
    }
#undef TILES
}

PT_INLINE void row_costs(const pt_mixture *m, const float *residuals, const float *scales,
                         const int32_t *codes, float *squares, float *out, int scaled) {
    const ptrdiff_t stride = m->stride, d = m->d, c = m->c;
    for (ptrdiff_t lane = 0; lane < m->k; lane += FLOATS) {
        const float *centers = m->centers + lane, *weights = m->weights + lane;
        const float *levels = m->levels + lane;
        vf sum = vf_load(m->offsets + lane), other = vf_set(0);
        for (ptrdiff_t j = 0; j < d; j++) {
            vf step = vf_sub(vf_set(residuals[j]), vf_load(centers + j * stride));
            vf square = vf_mul(step, scaled ? vf_mul(step, vf_set(scales[j])) : step);
            vf next = vf_fma(square, vf_load(weights + j * stride), other);
            vf_store(squares + j * stride + lane, square);
            other = sum, sum = next; /* two chains, so that no addition waits for the last */
        }
        for (ptrdiff_t j = 0; j < c; j++) {
            vf next = vf_add(other, vf_load(levels + codes[j] * stride));
            other = sum, sum = next;
        }
        vf_store(out + lane, vf_add(sum, other));
    }
}

static void costs(const pt_mixture *m, const float *residuals, const float *scales,
                  const int32_t *codes, float *squares, float *out) {
    if (scales) row_costs(m, residuals, scales, codes, squares, out, 1);
    else row_costs(m, residuals, scales, codes, squares, out, 0);
}

/* exp(x) for x <= 0, as (exp(x / 32))^32, to about 1e-5 where it matters. It stops at 1e-13, so
 * that no product with it is subnormal. */
PT_INLINE vf vf_decay(vf x) {
    static const float terms[] = {1 / 720.f, 1 / 120.f, 1 / 24.f, 1 / 6.f, 1 / 2.f, 1, 1};
    vf y = vf_mul(vf_max(x, vf_set(-30)), vf_set(1 / 32.f)), power = vf_set(terms[0]);
    EACH(i, 6) power = vf_fma(power, y, vf_set(terms[i + 1]));
    EACH(i, 5) power = vf_mul(power, power);
    return power;
}

/* Three short loops over the rows, in which the rows' long chains of steps overlap. */
static void posteriors(float *costs, ptrdiff_t count, ptrdiff_t k, ptrdiff_t stride, float *least,
                       float *totals) {
    for (ptrdiff_t i = 0; i < count; i++) {
        vf low = vf_load(costs + i * stride);
        for (ptrdiff_t lane = FLOATS; lane < k; lane += FLOATS)
            low = vf_min(low, vf_load(costs + i * stride + lane));
        least[i] = vf_least(low);
    }
    for (ptrdiff_t i = 0; i < count; i++) {
        vf total = vf_set(0);
        for (float *at = costs + i * stride; at < costs + i * stride + k; at += FLOATS) {
            vf chance = vf_decay(vf_sub(vf_set(least[i]), vf_load(at)));
            vf_store(at, chance);
            total = vf_add(total, chance);
        }
        totals[i] = vf_sum(total);
    }
    for (ptrdiff_t i = 0; i < count; i++) {
        vf factor = vf_set(1 / totals[i]);
        for (float *at = costs + i * stride; at < costs + i * stride + k; at += FLOATS)
            vf_store(at, vf_mul(vf_load(at), factor));
    }
}

static void tally(const pt_mixture *m, const float *posteriors, const int32_t *codes,
                  const float *squares, float *counts, float *square_sums) {
    const ptrdiff_t stride = m->stride, d = squares ? m->d : 0, c = m->c;
    for (ptrdiff_t lane = 0; lane < m->k; lane += FLOATS) {
        vf chance = vf_load(posteriors + lane);
        for (ptrdiff_t at = lane; at < d * stride; at += stride) {
            vf sum = vf_fma(chance, vf_load(squares + at), vf_load(square_sums + at));
            vf_store(square_sums + at, sum);
        }
        for (ptrdiff_t j = 0; j < c; j++) {
            float *at = counts + codes[j] * stride + lane;
            vf_store(at, vf_add(vf_load(at), chance));
        }
    }
}
