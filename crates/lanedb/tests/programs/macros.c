#include <errno.h>

#define LIMIT 10
#define NEGATE(x) -x

int main(void) {
  int count = 3;
  count += LIMIT; // @first
#undef LIMIT
#define LIMIT 20
  count += LIMIT; // @second
  return count - 33;
}
