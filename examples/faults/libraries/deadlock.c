// Takes a lock that it already holds.
#include <pthread.h>
#include <time.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void update(void) {
  struct timespec end = {.tv_sec = time(NULL) + 30};
  pthread_mutex_timedlock(&lock, &end);
}

int lazyLoad(void) {
  pthread_mutex_lock(&lock);
  update();
  return 1;
}
