// A function with no prototype, whose callers pass a float as a double.
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wdeprecated-non-prototype"

double scaled(factor, count) float factor; char count; { return factor * count; }

int main(void) {
  float half = 0.5f;
  return scaled(half, 0); // @stop
}
