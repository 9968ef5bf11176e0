/* AVX-512: 32 registers of 512 bits. Compiled with and without VNNI. */
#include <math.h>
#include <string.h>
#ifdef PT_EMULATED /* to test these kernels on a CPU that lacks the instructions */
#include "emulated_avx512.h"
#else
#include <immintrin.h>
#endif

#ifdef VNNI
PT_BEGIN_TARGET("avx2,fma,avx512f,avx512dq,avx512bw,avx512vl,avx512vnni")
#else
PT_BEGIN_TARGET("avx2,fma,avx512f,avx512dq,avx512bw,avx512vl")
#endif

#define OP(name) _mm512_##name
#define BITS 512
#define EIGHT(v, op) op(_mm512_castps512_ps256(v), UPPER_HALF(v))
#define UPPER_HALF(v) _mm256_castsi256_ps(_mm512_extracti64x4_epi64(_mm512_castps_si512(v), 1))
#include "x86.h"

#define vd_widen(floats) _mm512_cvtps_pd(_mm256_loadu_ps(floats))
#define vi_if_less(a, b, yes, no) _mm512_mask_blend_epi32(_mm512_cmpgt_epi32_mask(b, a), no, yes)
#define vf_at_most(a, b) (uint32_t) _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ)
#define vi_count_less(counts, a, b) \
    _mm512_mask_add_epi32(counts, _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), counts, vi_set(1))
#define vi_store_bytes(to, v) _mm_storeu_si128((__m128i *)(to), _mm512_cvtepi32_epi8(v))

#define ROW_VECTORS 4
#define BYTE_ROWS 8
#include "loops.h"

PT_END_TARGET
