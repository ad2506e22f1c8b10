// OpenCL's printf, sent to the host as HIP's is: the format, then a word for each number and each element of a vector.
// The compiler's own would fill a buffer that is printed only when the kernel has ended, and so too late in a debugger.

#pragma clang system_header
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

typedef __attribute__((address_space(0))) const char __printf_char;
ulong __ockl_printf_begin(ulong);
ulong __ockl_printf_append_args(ulong, uint, ulong, ulong, ulong, ulong, ulong, ulong, ulong, uint);
ulong __ockl_printf_append_string_n(ulong, __printf_char *, ulong, uint);

#define __LANEDB_PRINTER inline __attribute__((internal_linkage, overloadable, nodebug)) ulong

__LANEDB_PRINTER __printf_word(ulong __to, ulong __word) {
  return __ockl_printf_append_args(__to, 1, __word, 0, 0, 0, 0, 0, 0, 0);
}

__LANEDB_PRINTER __printf_end(ulong __to) { return __ockl_printf_append_args(__to, 0, 0, 0, 0, 0, 0, 0, 0, 1); }

__LANEDB_PRINTER __printf_value(ulong __to, __constant const char *__text) {
  ulong __size = 0;
  while (__text && __text[__size++]) {
  }
  return __ockl_printf_append_string_n(__to, (__printf_char *)(ulong)__text, __size, 0);
}

#define __LANEDB_POINTER(space) \
  __LANEDB_PRINTER __printf_value(ulong __to, space const volatile void *__at) { return __printf_word(__to, (ulong)__at); }
__LANEDB_POINTER(__global)
__LANEDB_POINTER(__local)
__LANEDB_POINTER(__constant)
__LANEDB_POINTER(__private)
#if __OPENCL_C_VERSION__ == 200
__LANEDB_POINTER(__generic)
#endif

#define __LANEDB_VECTOR(type, count)                                                \
  __LANEDB_PRINTER __printf_value(ulong __to, type##count __all) {                  \
    for (int __at = 0; __at < count; __at++) __to = __printf_value(__to, __all[__at]); \
    return __to;                                                                    \
  }
#define __LANEDB_NUMBER(type, word)                                                            \
  __LANEDB_PRINTER __printf_value(ulong __to, type __it) { return __printf_word(__to, word); } \
  __LANEDB_VECTOR(type, 2) __LANEDB_VECTOR(type, 3) __LANEDB_VECTOR(type, 4)                   \
  __LANEDB_VECTOR(type, 8) __LANEDB_VECTOR(type, 16)
__LANEDB_NUMBER(char, __it)
__LANEDB_NUMBER(uchar, __it)
__LANEDB_NUMBER(short, __it)
__LANEDB_NUMBER(ushort, __it)
__LANEDB_NUMBER(int, __it)
__LANEDB_NUMBER(uint, __it)
__LANEDB_NUMBER(long, __it)
__LANEDB_NUMBER(ulong, __it)
__LANEDB_NUMBER(half, as_ulong((double)__it))
__LANEDB_NUMBER(float, as_ulong((double)__it))
__LANEDB_NUMBER(double, as_ulong(__it))

#pragma OPENCL EXTENSION cl_khr_fp16 : disable

// Each expansion takes one more argument, and there are 64.
#define __LANEDB_NO_ARGUMENTS ()
#define __LANEDB_AGAIN() __LANEDB_EACH
#define __LANEDB_EACH(first, ...) \
  __message = __printf_value(__message, first); __VA_OPT__(__LANEDB_AGAIN __LANEDB_NO_ARGUMENTS(__VA_ARGS__))
#define __LANEDB_EXPAND(...) __VA_ARGS__
#define __LANEDB_EXPAND_4(...) __LANEDB_EXPAND(__LANEDB_EXPAND(__LANEDB_EXPAND(__LANEDB_EXPAND(__VA_ARGS__))))
#define __LANEDB_EXPAND_16(...) __LANEDB_EXPAND_4(__LANEDB_EXPAND_4(__LANEDB_EXPAND_4(__LANEDB_EXPAND_4(__VA_ARGS__))))
#define __LANEDB_EXPAND_64(...) __LANEDB_EXPAND_16(__LANEDB_EXPAND_16(__LANEDB_EXPAND_16(__LANEDB_EXPAND_16(__VA_ARGS__))))

#define printf(...)                                                    \
  ({                                                                   \
    __attribute__((nodebug)) ulong __message = __ockl_printf_begin(0); \
    __LANEDB_EXPAND_64(__LANEDB_EACH(__VA_ARGS__))                     \
    __printf_end(__message);                                           \
    0;                                                                 \
  })
