struct pair { char tag; unsigned low : 3, high : 5; double parts[2]; };

static int twice(int value) { return 2 * value; }

int main(void) {
  struct pair pair = {0};
  register int sum asm("rbx") = 0;
  int round = 0;
again:
  sum += twice(round); // @again
  if (++round < 3) goto again;
done:
  return sum - 6 + pair.tag; // @done
}
