// Defines what shapes.cpp only declares.
struct Hidden {
  short depth;
  Hidden *next;
};

int elsewhere = 42;

Hidden *make_hidden() {
  static Hidden only;
  return &only;
}
