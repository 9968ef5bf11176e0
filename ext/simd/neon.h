/* NEON: 32 registers of 128 bits. Compiled with and without the dot product instructions. */
#include <arm_neon.h>
#include <math.h>
#include <string.h>

typedef float32x4_t vf;
typedef float64x2_t vd;
typedef int32x4_t vi;
#define FLOATS 4
#define DOUBLES 2

#define vf_load vld1q_f32
#define vf_store vst1q_f32
#define vf_set vdupq_n_f32
#define vf_add vaddq_f32
#define vf_sub vsubq_f32
#define vf_mul vmulq_f32
#define vf_fma(a, b, c) vfmaq_f32(c, a, b)
#define vf_min vminnmq_f32
#define vf_max vmaxnmq_f32
#define vf_sqrt vsqrtq_f32
#define vf_least vminvq_f32
#define vf_sum(v) vaddv_f32(vadd_f32(vget_low_f32(v), vget_high_f32(v))) /* in the order of x86 */
#define vf_from_ints vcvtq_f32_s32
#define vf_from_bits vreinterpretq_f32_s32

#define vd_load vld1q_f64
#define vd_store vst1q_f64
#define vd_set vdupq_n_f64
#define vd_add vaddq_f64
#define vd_sub vsubq_f64
#define vd_mul vmulq_f64
#define vd_fma(a, b, c) vfmaq_f64(c, a, b)
#define vd_sqrt vsqrtq_f64
#define vd_widen(floats) vcvt_f64_f32(vld1_f32(floats))

#define vi_load(address) vreinterpretq_s32_u8(vld1q_u8((const uint8_t *)(address)))
#define vi_store(address, value) vst1q_u8((uint8_t *)(address), vreinterpretq_u8_s32(value))
#define vi_set vdupq_n_s32
#define vi_add vaddq_s32
#define vi_and vandq_s32
#define vi_or vorrq_s32
#define vi_min vminq_s32
#define vi_max vmaxq_s32
#define vi_bits vreinterpretq_s32_f32
#define vi_if_less(a, b, yes, no) vbslq_s32(vcltq_s32(a, b), yes, no)
#define vi_count_less(counts, a, b) vsubq_s32(counts, vreinterpretq_s32_u32(vcltq_f32(a, b)))

#ifdef DOT
#define ROW_LIMIT 127
#define ROW_BIAS 0
#define BYTE_ROWS 8
#define vi_dot(sums, row, centers) \
    vdotq_s32(sums, vreinterpretq_s8_s32(row), vreinterpretq_s8_s32(centers))
#define vi_dot_negate vnegq_s32
#define vi_dot_finish(sums) (sums)

/* The lowest byte of each lane. */
PT_INLINE void vi_store_bytes(uint8_t *to, vi v) {
    int16x4_t halves = vmovn_s32(v);
    int32_t four = vget_lane_s32(vreinterpret_s32_s8(vmovn_s16(vcombine_s16(halves, halves))), 0);
    memcpy(to, &four, sizeof four);
}
#endif

PT_INLINE uint32_t vf_at_most(vf a, vf b) {
    static const uint32_t bits[4] = {1, 2, 4, 8};
    return vaddvq_u32(vandq_u32(vcleq_f32(a, b), vld1q_u32(bits)));
}

typedef vf quad;

PT_INLINE quad quad_frame32(const float *x, const float *origin, float scale) {
    return vmulq_n_f32(vf_sub(vf_load(x), vf_load(origin)), scale);
}

PT_INLINE quad quad_frame64(const double *x, const double *origin, double scale) {
    vd low = vmulq_n_f64(vd_sub(vd_load(x), vd_load(origin)), scale);
    vd high = vmulq_n_f64(vd_sub(vd_load(x + 2), vd_load(origin + 2)), scale);
    return vcombine_f32(vcvt_f32_f64(low), vcvt_f32_f64(high));
}

PT_INLINE void quad_store_transposed(float *out, ptrdiff_t stride, const quad *q) {
    quad low02 = vzip1q_f32(q[0], q[2]), high02 = vzip2q_f32(q[0], q[2]);
    quad low13 = vzip1q_f32(q[1], q[3]), high13 = vzip2q_f32(q[1], q[3]);
    vf_store(out, vzip1q_f32(low02, low13));
    vf_store(out + stride, vzip2q_f32(low02, low13));
    vf_store(out + 2 * stride, vzip1q_f32(high02, high13));
    vf_store(out + 3 * stride, vzip2q_f32(high02, high13));
}
#define HAS_QUADS

PT_INLINE void store_sums(float *out, vf a, vf b, vf c, vf d) {
    vf_store(out, vpaddq_f32(vpaddq_f32(a, b), vpaddq_f32(c, d)));
}

#define ROW_VECTORS 4
#include "loops.h"
