// A header with nothing but macros, which the line table therefore doesn't list.
#pragma once

#if defined(__CUDA_ARCH__)
#define PEEK(cell) (*(cell))
#else
#define PEEK(cell) BUILTIN(load_n)(cell, ORDER)
#endif
#define BUILTIN(operation) __atomic_##operation
#define ORDER __ATOMIC_RELAXED
#define POKE(cell, value) __atomic_store_n(cell, value, ORDER)
