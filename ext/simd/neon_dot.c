#include "kernels.h"
#ifdef PT_ARM_DOT
#ifndef __ARM_FEATURE_DOTPROD
#pragma GCC target("arch=armv8.2-a+dotprod")
#endif
#define DOT
#define TABLE pt_neon_dot
#define NAME "neon-dot"
#include "neon.h"
#endif
