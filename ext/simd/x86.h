/* The vector operations of loops.h for x86, at either width.
 * The including file defines OP(name), which spells an intrinsic, BITS and EIGHT. */

#define JOIN_(a, b, c) a##b##c
#define JOIN(a, b, c) JOIN_(a, b, c)
#define SI(name) JOIN(OP(name), _si, BITS)

typedef JOIN(__m, BITS, ) vf;
typedef JOIN(__m, BITS, d) vd;
typedef JOIN(__m, BITS, i) vi;
#define FLOATS (BITS / 32)
#define DOUBLES (BITS / 64)

#define vf_load OP(loadu_ps)
#define vf_store OP(storeu_ps)
#define vf_set OP(set1_ps)
#define vf_add OP(add_ps)
#define vf_sub OP(sub_ps)
#define vf_mul OP(mul_ps)
#define vf_fma OP(fmadd_ps)
#define vf_min OP(min_ps)
#define vf_max OP(max_ps)
#define vf_sqrt OP(sqrt_ps)
#define vf_from_ints OP(cvtepi32_ps)
#define vf_from_bits JOIN(OP(castsi), BITS, _ps)

#define vd_load OP(loadu_pd)
#define vd_store OP(storeu_pd)
#define vd_set OP(set1_pd)
#define vd_add OP(add_pd)
#define vd_sub OP(sub_pd)
#define vd_mul OP(mul_pd)
#define vd_fma OP(fmadd_pd)
#define vd_sqrt OP(sqrt_pd)

#define vi_load(address) SI(loadu)((const vi *)(address))
#define vi_store(address, value) SI(storeu)((vi *)(address), value)
#define vi_set OP(set1_epi32)
#define vi_add OP(add_epi32)
#define vi_and SI(and)
#define vi_or SI(or)
#define vi_min OP(min_epi32)
#define vi_max OP(max_epi32)
#define vi_bits SI(castps)

#ifdef VNNI
#define ROW_LIMIT 127
#define vi_dot OP(dpbusd_epi32)
#define vi_dot_negate(sums) OP(sub_epi32)(vi_set(0), sums)
#define vi_dot_finish(sums) (sums)
#else
/* Rows of 7 bits keep maddubs from saturating. The 16-bit sums may wrap on the way, but
 * NORM_LIMIT puts each chunk's true total in range, so it comes out right. */
#define ROW_LIMIT 63
#define NORM_LIMIT 176.5f /* sqrt(32767), less 4 for rounding 64 values, less a margin */
#define vi_dot(sums, row, centers) OP(add_epi16)(sums, OP(maddubs_epi16)(row, centers))
#define vi_dot_negate(sums) OP(sub_epi16)(vi_set(0), sums)
#define vi_dot_finish(sums) OP(madd_epi16)(sums, OP(set1_epi16)(1))
#endif
#define ROW_BIAS (ROW_LIMIT + 1) /* the instructions take one operand unsigned */

typedef __m128 quad;

PT_INLINE quad quad_frame32(const float *x, const float *origin, float scale) {
    return _mm_mul_ps(_mm_sub_ps(_mm_loadu_ps(x), _mm_loadu_ps(origin)), _mm_set1_ps(scale));
}

PT_INLINE quad quad_frame64(const double *x, const double *origin, double scale) {
    __m256d moved = _mm256_sub_pd(_mm256_loadu_pd(x), _mm256_loadu_pd(origin));
    return _mm256_cvtpd_ps(_mm256_mul_pd(moved, _mm256_set1_pd(scale)));
}

PT_INLINE void quad_store_transposed(float *out, ptrdiff_t stride, const quad *q) {
    quad low01 = _mm_unpacklo_ps(q[0], q[1]), high01 = _mm_unpackhi_ps(q[0], q[1]);
    quad low23 = _mm_unpacklo_ps(q[2], q[3]), high23 = _mm_unpackhi_ps(q[2], q[3]);
    _mm_storeu_ps(out, _mm_movelh_ps(low01, low23));
    _mm_storeu_ps(out + stride, _mm_movehl_ps(low23, low01));
    _mm_storeu_ps(out + 2 * stride, _mm_movelh_ps(high01, high23));
    _mm_storeu_ps(out + 3 * stride, _mm_movehl_ps(high23, high01));
}
#define HAS_QUADS

/* Store the sums of four vectors' lanes. */
PT_INLINE void store_sums(float *out, vf a, vf b, vf c, vf d) {
    vf ab = vf_add(OP(unpacklo_ps)(a, b), OP(unpackhi_ps)(a, b));
    vf cd = vf_add(OP(unpacklo_ps)(c, d), OP(unpackhi_ps)(c, d));
    vf all = vf_add(OP(shuffle_ps)(ab, cd, 0x44), OP(shuffle_ps)(ab, cd, 0xEE));
    __m256 eight = EIGHT(all, _mm256_add_ps);
    _mm_storeu_ps(out, _mm_add_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps(eight, 1)));
}

/* Fold a vector's lanes into one value; EIGHT(v, op) has folded them into eight. */
#define ACROSS_LANES(name, op)                                                              \
    PT_INLINE float name(vf v) {                                                            \
        __m256 eight = EIGHT(v, _mm256_##op);                                               \
        __m128 four = _mm_##op(_mm256_castps256_ps128(eight), _mm256_extractf128_ps(eight, 1)); \
        __m128 two = _mm_##op(four, _mm_movehl_ps(four, four));                             \
        return _mm_cvtss_f32(_mm_##op(two, _mm_shuffle_ps(two, two, 1)));                   \
    }
ACROSS_LANES(vf_least, min_ps)
ACROSS_LANES(vf_sum, add_ps)
