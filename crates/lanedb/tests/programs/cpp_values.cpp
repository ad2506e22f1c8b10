// C++'s classes, templates and overloads, for comparing debuggers.
namespace geometry {
enum class Axis : unsigned char { X, Y, Z };
enum Unit { Metre, Foot };
int dimensions = 3;

struct Vector {
  double x, y;
  double dot(const Vector &other) const { return x * other.x + y * other.y; }
  Vector operator+(const Vector &other) const { return {x + other.x, y + other.y}; }
  double operator[](int index) const { return index ? y : x; }
};
Vector operator*(double by, const Vector &v) { return {by * v.x, by * v.y}; }

namespace detail {
int hidden = 8;
}
} // namespace geometry

class Shape {
public:
  explicit Shape(int id) : id(id) { made++; }
  virtual ~Shape() {}
  virtual int sides() const { return 0; }
  static int total() { return made; }
  static int made;

protected:
  int id;
};
int Shape::made = 0;

struct Named {
  const char *name = "named";
};

class Square : public Shape, public Named {
public:
  Square(int id, float side) : Shape(id), side(side) {}
  int sides() const override { return 4; }
  float area(int copies);

private:
  float side;
};

struct Root { int root = 1; };
struct Left : virtual Root { int left = 2; };
struct Right : virtual Root { int right = 3; };
struct Diamond : Left, Right { int own = 4; };
struct Empty {};
struct Tagged : Empty { int tag = 5; };
struct Bare : Named {};
struct Holder { int &held; };

template <typename T, int N> struct Buffer {
  T items[N];
  T first() const { return items[0]; }
};
template <typename T> T twice(T value) { return value + value; }

int pick(int) { return 1; }
int pick(double) { return 2; }
int pick(const char *) { return 3; }
int pick(const Named &) { return 4; }
void increment(int &number) { number++; }

geometry::Vector east{1, 0}, north{0, 1};
geometry::Axis axis = geometry::Axis::Y;
geometry::Unit unit = geometry::Foot;
Buffer<short, 3> buffer{{1, 2, 3}};
Buffer<Buffer<char, 2>, 2> nested{{{{'a', 'b'}}, {{'c', 'd'}}}};
Diamond diamond;
Empty empty;
Tagged tagged;
Bare bare;
int number = 10;
int &alias = number;
Holder holder{number};
double geometry::Vector::*coordinate = &geometry::Vector::y;
decltype(nullptr) null;
bool truth = true;
char32_t symbol = U'x';

float Square::area(int copies) {
  const geometry::Vector &direction = east;
  Shape *shape = this;
  Named *named = this;
  int &&temporary = 6;
  return side * side * copies + direction.x + temporary + (shape != nullptr) + (named != nullptr); // @stop
}

int main() {
  Square square(7, 1.5f);
  increment(number);
  double used = (east + 2 * north).dot(east) + east[0] + buffer.first() + twice(1) + twice(1.5) + Shape::total();
  return square.area(2) + used + pick(1) + pick(1.0) + pick("") + pick(bare) == 0;
}
