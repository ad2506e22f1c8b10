// A loop that stores to a variable at the start of a line, and once changes it.
int flag = 1;

void round_of(int i) {
  flag = 1; // @store
  if (i == 500) // @test
    flag = 0;
}

int main(void) {
  for (int i = 0; i < 1000; i++) round_of(i);
}
