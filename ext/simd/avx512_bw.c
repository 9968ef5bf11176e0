#include "kernels.h"
#ifdef PT_X86
#define TABLE pt_avx512_bw
#define NAME "avx512-bw"
#include "avx512.h"
#endif
