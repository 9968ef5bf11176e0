/* A sparse row times a panel of centres, which lie across the lanes. Even and odd entries have a
 * sum each, and nothing is fused, so every target gives the same bits. */

#define SPARSE_PRODUCTS(real, vx, VECTOR, LANES)                                             \
    {                                                                                        \
        vx sums[2][LANES / VECTOR];                                                          \
        EACH(v, LANES / VECTOR) sums[0][v] = sums[1][v] = vx##_set(0);                       \
        for (ptrdiff_t at = 0; at < count; at += 2) {                                        \
            EACH(odd, 2) {                                                                   \
                if (at + odd == count) break;                                                \
                const real *line = panel + (ptrdiff_t)columns[at + odd] * LANES;             \
                vx value = vx##_set((real)(value_at(values, doubles, at + odd) * scale));    \
                EACH(v, LANES / VECTOR) {                                                    \
                    vx term = vx##_mul(value, vx##_load(line + v * VECTOR));                 \
                    sums[odd][v] = vx##_add(sums[odd][v], term);                             \
                }                                                                            \
            }                                                                                \
        }                                                                                    \
        EACH(v, LANES / VECTOR) vx##_store(out + v * VECTOR, vx##_add(sums[0][v], sums[1][v])); \
    }

static void sparse_floats(const void *values, int doubles, double scale, const int32_t *columns,
                          ptrdiff_t count, const float *panel, float *out)
    SPARSE_PRODUCTS(float, vf, FLOATS, PT_GROUP)

static void sparse_doubles(const void *values, int doubles, double scale, const int32_t *columns,
                           ptrdiff_t count, const double *panel, double *out)
    SPARSE_PRODUCTS(double, vd, DOUBLES, PT_PANEL)

#undef SPARSE_PRODUCTS
