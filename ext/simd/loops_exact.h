/* The float64 arithmetic that results are made of: distances that decide, and sums. */

PT_INLINE double value_at(const void *row, int doubles, ptrdiff_t j) {
    return doubles ? ((const double *)row)[j] : ((const float *)row)[j];
}

PT_INLINE vd vector_at(const void *row, int doubles, ptrdiff_t j) {
    return doubles ? vd_load((const double *)row + j) : vd_widen((const float *)row + j);
}

/* Eight running sums, whatever the vector width, and no fused multiply-add. */
PT_INLINE double exact_typed(const void *row, int doubles, const double *center, ptrdiff_t d) {
    double total = 0;
    ptrdiff_t j = 0;
    if (d >= 8) {
        double lanes[8];
        vd sums[8 / DOUBLES];
        EACH(v, 8 / DOUBLES) sums[v] = vd_set(0);
        for (; j + 8 <= d; j += 8) {
            EACH(v, 8 / DOUBLES) {
                ptrdiff_t at = j + v * DOUBLES;
                vd step = vd_sub(vector_at(row, doubles, at), vd_load(center + at));
                sums[v] = vd_add(sums[v], vd_mul(step, step));
            }
        }
        EACH(v, 8 / DOUBLES) vd_store(lanes + v * DOUBLES, sums[v]);
        total = ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) +
                ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]));
    }
    EACH(tail, 7) {
        if (j + tail >= d) break;
        double step = value_at(row, doubles, j + tail) - center[j + tail];
        total += step * step;
    }
    return total;
}

static double exact(const void *row, int doubles, const double *center, ptrdiff_t d) {
    return doubles ? exact_typed(row, 1, center, d) : exact_typed(row, 0, center, d);
}

/* Without its sign, a float's bits order as an integer, with NaN on top. Taking one off, modulo
 * the sign bit, sends zero to the top too. Compilers vectorise this loop as it stands. */
#define MAGNITUDES(real, integer, TOP)                                     \
    {                                                                      \
        integer high = 0, low = TOP;                                       \
        real value;                                                        \
        for (ptrdiff_t i = 0; i < count; i++) {                            \
            integer bits, below;                                           \
            memcpy(&bits, (const real *)values + i, sizeof bits);          \
            bits &= TOP;                                                   \
            below = (bits - 1) & TOP;                                      \
            high = bits > high ? bits : high;                              \
            low = below < low ? below : low;                               \
        }                                                                  \
        memcpy(&value, &high, sizeof value);                               \
        if (value > bounds[0] || value != value) bounds[0] = value;        \
        if (low != TOP) {                                                  \
            low += 1;                                                      \
            memcpy(&value, &low, sizeof value);                            \
            if (value < bounds[1]) bounds[1] = value;                      \
        }                                                                  \
    }

static void magnitudes(const void *values, int doubles, ptrdiff_t count, double *bounds) {
    if (doubles) MAGNITUDES(double, int64_t, INT64_MAX)
    else MAGNITUDES(float, int32_t, INT32_MAX)
}

/* Compilers vectorise this loop too. */
PT_INLINE void hashes_typed(const void *rows, int doubles, ptrdiff_t count, ptrdiff_t d,
                            uint64_t first_salt, uint64_t *out) {
    for (ptrdiff_t i = 0; i < count; i++) {
        uint64_t total = 0, salt = first_salt, bits;
        for (ptrdiff_t j = 0; j < d; j++, salt += PT_GOLDEN) {
            double value = value_at(rows, doubles, i * d + j) + 0.0;
            value = value == value ? value : INFINITY;
            memcpy(&bits, &value, sizeof bits);
            total += pt_mix(bits + salt);
        }
        out[i] = total;
    }
}

static void hashes(const void *rows, int doubles, ptrdiff_t count, ptrdiff_t d, uint64_t salt,
                   uint64_t *out) {
    if (doubles) hashes_typed(rows, 1, count, d, salt, out);
    else hashes_typed(rows, 0, count, d, salt, out);
}

PT_INLINE void add_term(double rest, const double *magic, int levels, double *sum, ptrdiff_t step) {
    for (int level = 0; level < levels; level++, sum += step) {
        double part = (rest + magic[level]) - magic[level];
        *sum += part;
        rest -= part;
    }
}

PT_INLINE void accumulate_typed(const void *row, int doubles, ptrdiff_t d, double weight,
                                double unit, const double *magic, int levels, double *sums) {
    ptrdiff_t j = 0;
    for (; j + DOUBLES <= d; j += DOUBLES) {
        vd rest = vd_mul(vector_at(row, doubles, j), vd_set(weight));
        double *sum = sums + j;
        for (int level = 0; level < levels; level++, sum += d + 1) {
            vd part = vd_sub(vd_add(rest, vd_set(magic[level])), vd_set(magic[level]));
            vd_store(sum, vd_add(vd_load(sum), part));
            rest = vd_sub(rest, part);
        }
    }
    EACH(tail, DOUBLES - 1) {
        if (j + tail >= d) break;
        add_term(value_at(row, doubles, j + tail) * weight, magic, levels, sums + j + tail, d + 1);
    }
    add_term(unit * weight, magic, levels, sums + d, d + 1);
}

static void accumulate(const void *row, int doubles, ptrdiff_t d, double weight, double unit,
                       const double *magic, int levels, double *sums) {
    if (levels != 2) accumulate_typed(row, doubles, d, weight, unit, magic, levels, sums);
    else if (doubles) accumulate_typed(row, 1, d, weight, unit, magic, 2, sums);
    else accumulate_typed(row, 0, d, weight, unit, magic, 2, sums);
}
