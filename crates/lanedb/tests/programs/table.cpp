// More memory than debug registers cover, behind calls of the C++ library.
#include <memory>

long table[32];

long &slot(int index) {
  return table[index]; // @slot
}

int main() {
  auto index = std::make_unique<int>(20);
  slot(*index) = 1; // @first
  for (int round = 0; round < 100; ++round) slot(31) = round / 99; // @loop
  return table[20] - table[31]; // @end
}
