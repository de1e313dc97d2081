// Stops its own process, so that it cannot even be asked to end.
#include <signal.h>
#include <time.h>

int lazyLoad(void) {
  timer_t wake;
  timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT}, &wake);
  timer_settime(wake, 0, &(struct itimerspec){.it_value.tv_sec = 30}, NULL);
  raise(SIGSTOP);
  return 1;
}
