struct point { int x, y; };
int calls;

int inner(struct point *at) {
  calls++;
  return at->x * at->y; // @inner
}

int main(int count, char **values) {
  struct point corner = {count, 7};
  return inner(&corner);
}
