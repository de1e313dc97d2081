// Waits for a flag that nothing sets. Like every hang here, it gives up after 30 seconds.
#include <time.h>

static volatile int ready;

int lazyLoad(void) {
  for (time_t end = time(NULL) + 30; !ready && time(NULL) < end;) {}
  return 1;
}
