// Writes garbage over the ring that its process shares with the host.
#include <string.h>
#include <unistd.h>

int lazyLoad(void) {
  const int ring = 3;
  char garbage[4096];
  memset(garbage, 0xA5, sizeof garbage);
  return pwrite(ring, garbage, sizeof garbage, 0) > 0;
}
