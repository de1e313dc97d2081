// Closes every descriptor, as code that becomes a daemon does.
#include <unistd.h>

int lazyLoad(void) {
  for (int fd = 0; fd < 1024; fd++) close(fd);
  return 1;
}
