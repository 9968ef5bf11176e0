/* Distances between many pairs of points: for seeding, transform and the silhouette. */

#define SEED_VECTORS (PT_SEED_TILE / FLOATS)

/* No fused multiply-add and always sixteen sums, so that every CPU draws the same seeds. */
static void potentials(const float *tiles, ptrdiff_t n_tiles, ptrdiff_t d, const float *points,
                       ptrdiff_t n_points, const float *closest, const float *weights, float *out,
                       ptrdiff_t stride, double *totals) {
    for (ptrdiff_t first = 0; first < n_points; first += 4) {
        float lanes[4][PT_SEED_TILE] = {{0}};
        for (ptrdiff_t t = 0; t < n_tiles; t++) {
            vf found[4][SEED_VECTORS];
            EACH(p, 4) {
                EACH(v, SEED_VECTORS) found[p][v] = vf_set(0);
            }
            for (ptrdiff_t j = 0; j < d; j++) {
                vf x[SEED_VECTORS];
                EACH(v, SEED_VECTORS) x[v] = vf_load(tiles + (t * d + j) * PT_SEED_TILE + v * FLOATS);
                EACH(p, 4) {
                    vf point = vf_set(points[(first + p) * d + j]);
                    EACH(v, SEED_VECTORS) {
                        vf step = vf_sub(x[v], point);
                        found[p][v] = vf_add(found[p][v], vf_mul(step, step));
                    }
                }
            }
            EACH(p, 4) {
                EACH(v, SEED_VECTORS) {
                    ptrdiff_t row = t * PT_SEED_TILE + v * FLOATS;
                    float *sum = lanes[p] + v * FLOATS;
                    vf nearer = vf_min(found[p][v], vf_load(closest + row));
                    vf_store(out + (first + p) * stride + row, nearer);
                    vf_store(sum, vf_add(vf_load(sum), vf_mul(nearer, vf_load(weights + row))));
                }
            }
        }
        EACH(p, 4) {
            double total = 0;
            for (int lane = 0; lane < PT_SEED_TILE; lane++) total += lanes[p][lane];
            totals[first + p] = total;
        }
    }
}

PT_INLINE void emit_roots(const vd *squared, double *out, int summed) {
    EACH(v, 2) {
        vd root = vd_sqrt(squared[v]);
        vd_store(out + v * DOUBLES, summed ? vd_add(root, vd_load(out + v * DOUBLES)) : root);
    }
}

/* Four points by two vectors of the panel at a time, subtracting first to keep the digits. Roots
 * are slow but have a unit of their own, so each four's are spread over the next four's loop. */
PT_INLINE void panel_distances(const double *panel, ptrdiff_t d, const double *points,
                               ptrdiff_t count, double *out, ptrdiff_t stride, int summed) {
    for (int lane = 0; lane < PT_PANEL; lane += 2 * DOUBLES) {
        vd held[4][2];
        ptrdiff_t first = 0;
        EACH(p, 4) held[p][0] = held[p][1] = vd_set(0);
        for (; first < count; first += 4) {
            const double *point[4];
            vd found[4][2];
            ptrdiff_t j = 0;
            EACH(p, 4) {
                point[p] = points + lesser(first + p, count - 1) * d;
                found[p][0] = found[p][1] = vd_set(0);
            }
            EACH(part, 4) {
                if (first) emit_roots(held[part], out + lane + (first - 4 + part) * stride, summed);
                for (; j < d * (part + 1) >> 2; j++) {
                    vd x[2];
                    EACH(v, 2) x[v] = vd_load(panel + j * PT_PANEL + lane + v * DOUBLES);
                    EACH(p, 4) {
                        vd value = vd_set(point[p][j]);
                        EACH(v, 2) {
                            vd step = vd_sub(x[v], value);
                            found[p][v] = vd_fma(step, step, found[p][v]);
                        }
                    }
                }
            }
            EACH(p, 4) held[p][0] = found[p][0], held[p][1] = found[p][1];
        }
        EACH(p, 4) {
            if (first == 0 || first - 4 + p >= count) break;
            emit_roots(held[p], out + lane + (first - 4 + p) * stride, summed);
        }
    }
}

static void distances(const double *panel, ptrdiff_t d, const double *points, ptrdiff_t count,
                      double *out, ptrdiff_t stride) {
    panel_distances(panel, d, points, count, out, stride, 0);
}

static void distance_sums(const double *panel, ptrdiff_t d, const double *points, ptrdiff_t count,
                          double *sums) {
    panel_distances(panel, d, points, count, sums, 0, 1);
}
