// Gives up.
#include <stdio.h>
#include <stdlib.h>

int lazyLoad(void) {
  fputs("no way forward\n", stderr);
  abort();
}
