/* AVX2 with FMA: 16 registers of 256 bits. */
#include "kernels.h"
#ifdef PT_X86
#include <immintrin.h>
#include <math.h>
#include <string.h>

PT_BEGIN_TARGET("avx2,fma")

#define OP(name) _mm256_##name
#define BITS 256
#define EIGHT(v, op) (v)
#include "x86.h"

#define vd_widen(floats) _mm256_cvtps_pd(_mm_loadu_ps(floats))
#define vi_if_less(a, b, yes, no) _mm256_blendv_epi8(no, yes, _mm256_cmpgt_epi32(b, a))
#define vf_at_most(a, b) (uint32_t) _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LE_OQ))
#define vi_count_less(counts, a, b) _mm256_sub_epi32(counts, vi_bits(_mm256_cmp_ps(a, b, _CMP_LT_OQ)))

/* The lowest byte of each lane. */
PT_INLINE void vi_store_bytes(uint8_t *to, vi v) {
    vi fours = _mm256_shuffle_epi8(v, vi_set(0x0C080400));
    _mm_storel_epi64((__m128i *)to, _mm_unpacklo_epi32(_mm256_castsi256_si128(fours),
                                                       _mm256_extracti128_si256(fours, 1)));
}

#define ROW_VECTORS 2
#define BYTE_ROWS 6
#define TABLE pt_avx2
#define NAME "avx2"
#include "loops.h"

PT_END_TARGET
#endif
