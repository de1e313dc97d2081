// Takes 256 MiB and keeps it. Run it with --memory 128MiB.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void* volatile leaked;

int lazyLoad(void) {
  for (int mebibytes = 0; mebibytes < 256; mebibytes++) leaked = memset(malloc(1 << 20), 1, 1 << 20);
  sleep(30);
  return 1;
}
