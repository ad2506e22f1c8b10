// Something of each kind for a variable object.
#include <cstdio>
#include <vector>

struct Point {
  int x, y;
};

class Shape : public Point {
 public:
  const char *name = "square";
  union {
    int sides;
    float radius;
  };

 private:
  long lengths[3] = {5, 6, 7};
};

int total;

int grow(Shape *shape, int by) {
  int size = shape->sides; // @grow
  {
    int size = by;
    shape->x += size; // @inner
  }
  total += size;
  return size; // @grown
}

int main() {
  Shape shape;
  shape.x = 1, shape.y = 2, shape.sides = 4;
  std::vector<int> sizes{10, 20};
  sizes.push_back(grow(&shape, 3)); // @call
  std::printf("^done,forged=\"%d\"\n", total); // @print
  return 9;
}
