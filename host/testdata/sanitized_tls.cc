// Is correct. Its thread-local block starts 16 bytes into a page, where older leak checkers expect a header of glibc 2.19.
#include <stdint.h>
#include <stdlib.h>

static thread_local void* volatile kept[2];

int main() {
  void* blocks[1024];
  int count = 0;
  while (count < 1024 && ((uintptr_t)(blocks[count++] = malloc(sizeof kept)) + 32) % 4096 != 16) {
  }
  kept[0] = malloc(100);
  while (count) free(blocks[--count]);
}
