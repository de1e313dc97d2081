// Ends the process with status 0, without flushing or cleaning up.
#include <stdio.h>
#include <unistd.h>

int lazyLoad(void) {
  printf("leaving at once");
  _exit(0);
}
