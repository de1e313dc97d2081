// Divides an integer by zero. An x86 processor traps; for others, raise stands in.
#include <signal.h>

int lazyLoad(void) {
  volatile int total = 10, parts = 0;
  volatile int share = total / parts;
  return raise(SIGFPE) + share;
}
