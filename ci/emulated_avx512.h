/* AVX-512 intrinsics on an AVX2 CPU, for ci/emulate: SIMDe's, and the few that it lacks. */
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#define CONVERSION(name, to, from, to_lane, from_lane)                          \
    static inline to name(from vector) {                                        \
        from_lane in[sizeof(from) / sizeof(from_lane)];                         \
        to_lane out[sizeof(to) / sizeof(to_lane)];                              \
        to result;                                                              \
        memcpy(in, &vector, sizeof in);                                         \
        for (size_t i = 0; i < sizeof in / sizeof *in; i++) out[i] = in[i];     \
        memcpy(&result, out, sizeof out);                                       \
        return result;                                                          \
    }

CONVERSION(emulated_cvtps_pd, __m512d, __m256, double, float)
CONVERSION(emulated_cvtepi32_ps, __m512, __m512i, float, int32_t)
CONVERSION(emulated_cvtepi32_epi8, __m128i, __m512i, uint8_t, uint32_t)
#undef _mm512_cvtepi32_epi8
#define _mm512_cvtepi32_epi8 emulated_cvtepi32_epi8
#undef _mm512_cvtps_pd
#undef _mm512_cvtepi32_ps
#define _mm512_cvtps_pd emulated_cvtps_pd
#define _mm512_cvtepi32_ps emulated_cvtepi32_ps
#undef _mm512_madd_epi16 /* its alias has the wrong arguments in SIMDe 0.7 */
#define _mm512_madd_epi16 simde_mm512_madd_epi16
