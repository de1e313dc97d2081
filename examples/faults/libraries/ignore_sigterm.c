// Hangs, and ignores polite requests to end.
#include <signal.h>
#include <unistd.h>

int lazyLoad(void) {
  signal(SIGTERM, SIG_IGN);
  signal(SIGINT, SIG_IGN);
  sleep(30);
  return 1;
}
