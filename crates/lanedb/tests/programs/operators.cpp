// A class with operators of its own, whose results differ from those of its bytes.
struct Level {
  int value;
  int operator&&(const Level &other) const { return 10 * value + other.value; }
  int operator!() const { return 7; }
  Level operator~() const { return {value + 100}; }
  Level operator-(const Level &other) const { return {value - other.value}; }
  Level &operator++() { return value += 2, *this; }
  Level operator++(int) { return value += 3, Level{-1}; }
  Level &operator+=(int step) { return value += 10 * step, *this; }
};
int operator||(int left, const Level &right) { return left - right.value; }
Level operator-(const Level &level) { return {-2 * level.value}; }

struct Flag {
  int value;
  explicit operator bool() const { return value == 1; }
};

int calls;
bool count() { return ++calls; }

int main() {
  Level one{1}, two{2}, used{0};
  Flag on{1}, off{2};
  used && used, !used, ~used, used - used, ++used, used++, used += 1, !on;
  return 0; // @stop
}
