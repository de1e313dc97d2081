// Ends the process with status 0, which is not a pass.
#include <stdio.h>
#include <stdlib.h>

int lazyLoad(void) {
  printf("leaving early");
  exit(0);
}
