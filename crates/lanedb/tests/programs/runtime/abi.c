// A program for any version of libamdhip64. With -DDECOY it is instead a library that must never be used.
#include <stdio.h>
#include <stdlib.h>

#ifdef DECOY
void hipRuntimeGetVersion() { abort(); }
void hipMalloc() { abort(); }
void hipPointerGetAttributes() { abort(); }
void hipMemsetD2D8() { abort(); }
#else
int hipRuntimeGetVersion(int *), hipMalloc(void **, size_t), hipPointerGetAttributes(void *, void *);
int hipMemsetD2D8(void *, size_t pitch, unsigned char, size_t width, size_t height);

int main(void) {
  int version, attributes[8];
  void *memory;
  if (hipRuntimeGetVersion(&version) || hipMalloc(&memory, 8) || hipPointerGetAttributes(attributes, memory)) return 1;
  printf("HIP %d calls device memory %d\n", version / 10000000, attributes[0]);
  return hipMemsetD2D8(memory, 4, 0, 4, 2);
}
#endif
