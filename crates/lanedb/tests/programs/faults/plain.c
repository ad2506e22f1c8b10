int main(void) {
  int answer = 42;
  return answer - 42;
}
