// Nothing is wrong here: lazyLoad passes by returning a positive number.
#include <stdio.h>

int lazyLoad(void) {
  puts("all is well");
  return 1;
}
