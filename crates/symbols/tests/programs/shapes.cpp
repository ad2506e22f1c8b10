// One of each kind of declaration. It includes no header, so that it compiles in a moment.
extern "C" int puts(const char *);

struct Hidden;
Hidden *make_hidden();

namespace geo {
enum Corner { NW = -1, NE = 7 };
enum class Fill : unsigned char { None, Solid = 200 };

struct Tagged {
  unsigned kind : 3;
  int delta : 9;
  long id;
};

class Shape {
public:
  virtual ~Shape() {}
  virtual int sides() const { return 0; }
  static int made;
  static const int limit = 12;

protected:
  double grid[2][3];
};
int Shape::made = 5;

struct Square : virtual Shape, Tagged {
  int sides() const override {
    return made + 4; // @sides
  }
  int operator<(int other) const { return id < other; }
  int operator<<(int by) const { return id << by; }
};

template <class T, unsigned N> struct Box { T items[N]; };

namespace {
int secret = 11;
}
} // namespace geo

using namespace geo;

Box<const unsigned long *, 2> box;
const char *greeting = "hello";
thread_local int per_thread = 3;
extern int elsewhere;

__attribute__((noinline)) int scale(int value) { return value * secret++; }
__attribute__((noinline)) double scale(double value) { return value * 2; }

template <class... Args> __attribute__((noinline)) long total(Args... args) {
  return (args + ...); // @total
}

__attribute__((always_inline)) inline int announce(int count) {
  static int calls;
  calls += puts(greeting); // @announce
  return calls + count;
}

// @between

int main(int argc, char **) { // @main
  Square square{};             // @first
  Hidden *hidden = make_hidden();
  // @comment
  for (int round = 0; round < argc; round++) {
    int inner = announce(round); // @call
    per_thread += inner + (square < inner) + (square << inner);
  }
  Corner corner = argc ? NE : NW;
  Fill fill = Fill(argc);
  Shape *shape = &square;
  return shape->sides() + scale(argc) + scale(1.5 * argc) + total(argc, 2L * argc) + corner + int(fill) +
         announce(elsewhere) + !hidden + Shape::limit;
}
