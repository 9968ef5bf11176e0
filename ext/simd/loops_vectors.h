/* Small operations on single vectors. Sums run over 32 lanes, whatever the vector width, with no
 * fused multiply-add, so every target gives the same bits. */

PT_INLINE vf product_term(const float *a, const float *b, int subtract) {
    vf step = vf_sub(vf_load(a), vf_load(b));
    return subtract ? vf_mul(step, step) : vf_mul(vf_load(a), vf_load(b));
}

PT_INLINE float summed_products(const float *a, const float *b, ptrdiff_t d, int subtract) {
    vf sums[32 / FLOATS];
    ptrdiff_t j = 0;
    float total;
    EACH(v, 32 / FLOATS) sums[v] = vf_set(0);
    for (; j + 32 <= d; j += 32) {
        EACH(v, 32 / FLOATS) {
            sums[v] = vf_add(sums[v], product_term(a + j + v * FLOATS, b + j + v * FLOATS, subtract));
        }
    }
    if (j + 16 <= d) {
        EACH(v, 16 / FLOATS) {
            sums[v] = vf_add(sums[v], product_term(a + j + v * FLOATS, b + j + v * FLOATS, subtract));
        }
        j += 16;
    }
    EACH(v, 16 / FLOATS) sums[v] = vf_add(sums[v], sums[v + 16 / FLOATS]);
    EACH(v, 8 / FLOATS) sums[v] = vf_add(sums[v], sums[v + 8 / FLOATS]);
    EACH(v, 4 / FLOATS) sums[v] = vf_add(sums[v], sums[v + 4 / FLOATS]);
    total = vf_sum(sums[0]);
    for (; j < d; j++) total += subtract ? (a[j] - b[j]) * (a[j] - b[j]) : a[j] * b[j];
    return total;
}

static float rough(const float *row, const float *center, ptrdiff_t d) {
    return summed_products(row, center, d, 1);
}

static float dot(const float *a, const float *b, ptrdiff_t d) { return summed_products(a, b, d, 0); }

static void blend(float *out, float a, const float *x, float b, const float *y, ptrdiff_t padded) {
    for (ptrdiff_t j = 0; j < padded; j += FLOATS) {
        vf_store(out + j, vf_add(vf_mul(vf_set(a), vf_load(x + j)), vf_mul(vf_set(b), vf_load(y + j))));
    }
}

static uint32_t within(const float *values, float limit) {
    uint32_t bits = 0;
    EACH(v, PT_GROUP / FLOATS) {
        bits |= vf_at_most(vf_load(values + v * FLOATS), vf_set(limit)) << v * FLOATS;
    }
    return bits;
}

static float least(const float *values, ptrdiff_t count) {
    vf lowest = vf_set(INFINITY);
    for (ptrdiff_t j = 0; j < count; j += PT_GROUP) {
        EACH(v, PT_GROUP / FLOATS) lowest = vf_min(lowest, vf_load(values + j + v * FLOATS));
    }
    return vf_least(lowest);
}

static float cutoff(const float *values, ptrdiff_t count, ptrdiff_t m, float *minima,
                    ptrdiff_t width) {
    vf highest = vf_set(INFINITY); /* negated */
    if (m == 1) return least(values, count);
    for (ptrdiff_t lane = 0; lane < width; lane += PT_GROUP) {
        vf lowest[PT_GROUP / FLOATS];
        EACH(v, PT_GROUP / FLOATS) lowest[v] = vf_set(INFINITY);
        for (ptrdiff_t j = lane; j < count; j += width) {
            EACH(v, PT_GROUP / FLOATS) lowest[v] = vf_min(lowest[v], vf_load(values + j + v * FLOATS));
        }
        EACH(v, PT_GROUP / FLOATS) vf_store(minima + lane + v * FLOATS, lowest[v]);
    }
    /* The m-th least is the greatest of those that have fewer than m below them. */
    for (ptrdiff_t lane = 0; lane < width; lane += FLOATS) {
        vf own = vf_load(minima + lane);
        vi below[2] = {vi_set(0), vi_set(0)};
        for (ptrdiff_t j = 0; j < width; j += 2) {
            EACH(v, 2) below[v] = vi_count_less(below[v], vf_set(minima[j + v]), own);
        }
        own = vf_from_bits(vi_if_less(vi_add(below[0], below[1]), vi_set((int32_t)m),
                                      vi_bits(vf_sub(vf_set(0), own)), vi_bits(vf_set(INFINITY))));
        highest = vf_min(highest, own);
    }
    return -vf_least(highest);
}

static ptrdiff_t between(const float *values, ptrdiff_t count, float low, float high,
                         int32_t *found) {
    ptrdiff_t n = 0;
    for (ptrdiff_t first = 0; first < count; first += 64 * PT_GROUP) {
        /* The groups that have any are listed first, as a branch on each would be mispredicted. */
        uint32_t masks[65];
        int32_t starts[65], groups = 0;
        for (ptrdiff_t j = first; j < lesser(count, first + 64 * PT_GROUP); j += PT_GROUP) {
            masks[groups] = within(values + j, high) & ~within(values + j, low);
            starts[groups] = (int32_t)j;
            groups += masks[groups] != 0;
        }
        for (int32_t group = 0; group < groups;) {
            found[n++] = starts[group] + pt_lowest_bit(masks[group]);
            masks[group] &= masks[group] - 1;
            group += masks[group] == 0;
        }
    }
    return n;
}
