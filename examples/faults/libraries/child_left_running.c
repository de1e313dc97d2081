// Passes, and leaves a process behind in a session of its own. That is killed.
#include <stdio.h>
#include <unistd.h>

int lazyLoad(void) {
  pid_t child = fork();
  if (child == 0) {
    setsid();
    sleep(30);
    _exit(0);
  }
  printf("child %d\n", child);
  return 1;
}
