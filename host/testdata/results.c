// A function for each kind of result. It is C and C++.
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif
typedef void Void;
typedef enum { RED, GREEN } Colour;
struct Record { long fields[4]; };
static volatile int one = 1;
#define TEST(name) int name(void)

void nothing(void) { puts("failed"); }
Void voidByTypedef(void) {}
double real(void) { return 3.5; }
const char* pointer(void) { return 0; }
struct Record record(void) { struct Record r = {{0}}; return r; }
int64_t wide(void) { return (int64_t)1 << 32; }
uint64_t largest(void) { return -one; }
short narrow(void) { return 0x1fffd + one; }
unsigned char byte(void) { return -one; }
bool truth(void) { return one; }
Colour colour(void) { return GREEN; }

int everyCaseReturns(void) {
  switch ((Colour)one) {
    case RED: return 1;
    case GREEN: return 0;
  }
}

TEST(fallsOff) {
  if (!one) return 1;
  printf("%s", "");
}

#ifdef __cplusplus
int usesNoResult(void) { return 0; }
}
#else
int usesNoResult(void) { return fallsOff(), 0; }  // which C allows
#endif

int main(void) { puts("main needs no return"); }
