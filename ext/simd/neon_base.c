#include "kernels.h"
#ifdef PT_ARM
#define TABLE pt_neon_base
#define NAME "neon-base"
#include "neon.h"
#endif
