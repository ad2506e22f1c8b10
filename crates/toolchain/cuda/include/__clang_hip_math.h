// Takes the place of clang's header of this name, to hide those of its functions that CUDA defines differently.
#pragma once
#include <limits.h>
#include <stdint.h>

#define min __clang_min
#define max __clang_max
#define __saturatef __clang_saturatef
#define __frsqrt_rn __clang_frsqrt_rn
#define __fadd_rn __clang_fadd_rn
#define __fsub_rn __clang_fsub_rn
#define __fmul_rn __clang_fmul_rn
#define __fdiv_rn __clang_fdiv_rn
#define __frcp_rn __clang_frcp_rn
#define __fsqrt_rn __clang_fsqrt_rn
#define __dadd_rn __clang_dadd_rn
#define __dsub_rn __clang_dsub_rn
#define __dmul_rn __clang_dmul_rn
#define __ddiv_rn __clang_ddiv_rn
#define __drcp_rn __clang_drcp_rn
#define __dsqrt_rn __clang_dsqrt_rn
#include_next <__clang_hip_math.h>
#undef min
#undef max
#undef __saturatef
#undef __frsqrt_rn
#undef __fadd_rn
#undef __fsub_rn
#undef __fmul_rn
#undef __fdiv_rn
#undef __frcp_rn
#undef __fsqrt_rn
#undef __dadd_rn
#undef __dsub_rn
#undef __dmul_rn
#undef __ddiv_rn
#undef __drcp_rn
#undef __dsqrt_rn
