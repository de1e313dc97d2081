// Writes through a null pointer. The text has no newline, and is never flushed.
#include <stdio.h>

void fill(volatile int* values) {
  values[0] = 42;
}

int lazyLoad(void) {
  printf("filling the table");
  fill(NULL);
  return 1;
}
