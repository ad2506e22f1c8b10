// Takes the place of clang's header of this name, to hide its `min` and `max`, which work on mixed types as doubles.
#pragma once
#include <limits>
#include <stdint.h>
#include <type_traits>
#include <utility>

#define min __clang_min
#define max __clang_max
#include_next <__clang_hip_cmath.h>
#undef min
#undef max
