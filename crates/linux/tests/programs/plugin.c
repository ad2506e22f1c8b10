// A library with a constructor, a thread-local variable, and a JIT registry of local symbols.
#include <stdint.h>

struct entry { struct entry *next, *previous; const void *image; uint64_t size; };
static volatile struct { uint32_t version, action; struct entry *relevant, *first; } __jit_debug_descriptor = {1};
static void __jit_debug_register_code(void) {}

__thread int mine = 31;
int constructed;

__attribute__((constructor)) void construct(void) { constructed++; }
void announced(void) {}

void announce(const void *image, uint64_t size) {
  static struct entry entry;
  entry = (struct entry){0, 0, image, size};
  mine++;
  __jit_debug_descriptor.relevant = __jit_debug_descriptor.first = &entry;
  __jit_debug_descriptor.action = 1;
  __jit_debug_register_code();
  announced();
  __jit_debug_descriptor.first = 0;
  __jit_debug_descriptor.action = 2;
  __jit_debug_register_code();
}
