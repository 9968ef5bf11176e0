/* Which kernels this CPU, and its operating system, can run. */
#include "kernels.h"

extern const pt_kernels pt_portable;

#if defined(PT_X86)
extern const pt_kernels pt_avx2, pt_avx512_bw, pt_avx512_vnni;

#ifdef _MSC_VER
#include <immintrin.h>
#include <intrin.h>
static void cpuid(int leaf, unsigned *registers) { __cpuidex((int *)registers, leaf, 0); }
static uint64_t saved_state(void) { return _xgetbv(0); }
#else
#include <cpuid.h>
static void cpuid(int leaf, unsigned *r) { __cpuid_count(leaf, 0, r[0], r[1], r[2], r[3]); }
static uint64_t saved_state(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return (uint64_t)high << 32 | low;
}
#endif

static int has(uint64_t bits, uint64_t wanted) { return (bits & wanted) == wanted; }

static int vector_kernels(const pt_kernels **found) {
    const unsigned fma_osxsave_avx = 1u << 12 | 1u << 27 | 1u << 28;
    const unsigned avx512_f_dq_bw_vl = 1u << 16 | 1u << 17 | 1u << 30 | 1u << 31;
    unsigned top[4], basic[4], extended[4];
    int count = 0, avx512;
    cpuid(0, top);
    cpuid(1, basic);
    if (top[0] < 7 || !has(basic[2], fma_osxsave_avx) || !has(saved_state(), 0x06)) return 0;
    cpuid(7, extended);
    if (!has(extended[1], 1u << 5)) return 0;
    avx512 = has(extended[1], avx512_f_dq_bw_vl) && has(saved_state(), 0xe6);
#ifdef PT_EMULATED
    avx512 = 1, extended[2] |= 1u << 11;
#endif
    if (avx512 && has(extended[2], 1u << 11)) found[count++] = &pt_avx512_vnni;
    if (avx512) found[count++] = &pt_avx512_bw;
    found[count++] = &pt_avx2;
    return count;
}

#elif defined(PT_ARM)
extern const pt_kernels pt_neon_base, pt_neon_dot;

#if defined(PT_ARM_DOT) && !defined(__ARM_FEATURE_DOTPROD)
#include <sys/auxv.h>
#define HAS_DOT (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
#else
#define HAS_DOT 1
#endif

static int vector_kernels(const pt_kernels **found) {
    int count = 0;
#ifdef PT_ARM_DOT
    if (HAS_DOT) found[count++] = &pt_neon_dot;
#endif
    found[count++] = &pt_neon_base;
    return count;
}

#else
static int vector_kernels(const pt_kernels **found) { return (void)found, 0; }
#endif

const pt_kernels *pt_available(int index) {
    const pt_kernels *found[4];
    int count = vector_kernels(found);
    found[count++] = &pt_portable;
    return index < count ? found[index] : NULL;
}
