// Prints 8 MB and passes. The report keeps the head and the tail.
#include <stdio.h>

int lazyLoad(void) {
  puts("first line");
  for (int line = 0; line < 2000; line++) printf("%4000d\n", line);
  puts("last line");
  return 1;
}
