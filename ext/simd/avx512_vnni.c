#include "kernels.h"
#ifdef PT_X86
#define VNNI
#define TABLE pt_avx512_vnni
#define NAME "avx512-vnni"
#include "avx512.h"
#endif
