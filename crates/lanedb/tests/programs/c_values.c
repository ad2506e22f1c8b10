// One variable of each kind that C has, for comparing debuggers.
#include <complex.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <uchar.h>
#include <wchar.h>

enum colour { RED, GREEN = 5, BLUE };
enum permission { READ = 1, WRITE = 2, EXECUTE = 4 };
enum sign { MINUS = -1, ZERO, PLUS };

struct point { int x, y; };
typedef struct point point_t;
typedef point_t *point_pointer;
typedef int (*operation)(int, int);
typedef float quad __attribute__((vector_size(16)));
typedef struct { char tag; double weight; short counts[3]; } record;

union word { uint32_t whole; unsigned char bytes[4]; float real; };
struct packed_bits { unsigned low : 3; int middle : 7; bool flag : 1; enum colour hue : 4; unsigned long wide : 40; };
struct node { int value; struct node *next; const char *label; };
struct shape {
  enum { CIRCLE, SQUARE } kind;
  union { double radius; struct { short width, height; }; };
  struct point corners[2];
  operation apply;
};
struct message { int length; char text[]; };
struct opaque;

int add(int a, int b) { return a + b; }
static double scale(float by, double value) { return by * value; }
struct point mirror(struct point p) { return (struct point){p.y, p.x}; }
record heavy(long a, double b) { return (record){'h', b, {a, a + 1, a + 2}}; }
unsigned long length_of(const char *text) { return strlen(text); }
void nothing(void) {}

char letter = 'a';
signed char small = -3;
unsigned char byte = 200;
short half_word = -1234;
unsigned count = 4000000000u;
long big = -1234567890123;
unsigned long long huge = 18446744073709551615ull;
__int128 enormous = (__int128)1 << 100;
bool yes = true;
float third = 1.0f / 3;
double tenth = 0.1;
long double precise = 1.1L;
double specials[] = {INFINITY, -INFINITY, NAN, -0.0, 1e300, 5e-324};
double complex wave = 1.5 - 2.0 * I;
enum colour colour = GREEN, stray = 3;
enum permission permission = READ | EXECUTE, odd = WRITE | 16;
enum sign sign = MINUS;

const char *greeting = "hello, \"world\"\n\t\033\377";
char name[32] = "short";
char exact[3] = "abc";
char runs[] = "aaaaaaaaaaaaaaaaaaaabcdddddddddddddddde";
char long_text[300];
char *long_pointer = long_text;
unsigned char octets[] = {1, 2, 254};
uint8_t *octet_pointer = octets;
const char *words[] = {"one", "two", 0};
char table[2][4] = {"ab", "cde"};
wchar_t wide[] = L"wide";
const char16_t *utf16 = u"sixteen";

int numbers[] = {3, 1, 4, 1, 5, 9, 2, 6};
int zeros[100];
int mixed[30] = {1, 2, [28] = 7};
int ramp[250];
int matrix[2][3] = {{1, 2, 3}, {4, 5, 6}};
int (*row)[3] = matrix;
int *cursor = &numbers[2];
int **handle = &cursor;
void *anything = &tenth;
const volatile int fixed = 9;
char *const pinned = name;
quad lanes = {1, 2, 3, 4};

struct point origin = {1, 2};
point_pointer origin_pointer = &origin;
struct point many[20];
record entry = {'r', 2.5, {7, 8, 9}};
union word word = {0x3f800000};
struct packed_bits bits = {5, -9, true, BLUE, 1099511627775};
struct node last = {2, 0, "last"}, first = {1, &last, "first"};
struct shape shape = {SQUARE, {.width = 3, .height = 4}, {{0, 0}, {3, 4}}, add};
struct message note = {2, "hi"};
struct opaque *secret = (struct opaque *)&origin;
operation operations[] = {add, 0};
double (*scaler)(float, double) = scale;
_Thread_local int per_thread = 17;

static int inspect(int length, struct point where, const char *why, float ratio) {
  static int calls = 41;
  int variable[length];
  for (int i = 0; i < length; i++) variable[i] = i * i;
  {
    int ratio = 3;
    struct point local = {where.x + ratio, where.y};
    calls++;
    return variable[1] + local.x + why[0]; // @stop
  }
}

int main(void) {
  int outer = 77;
  for (int i = 0; i < 250; i++) ramp[i] = i;
  for (int i = 0; i < 299; i++) long_text[i] = 'a' + i % 26;
  return inspect(4, origin, "because", 0.5f) == outer;
}
