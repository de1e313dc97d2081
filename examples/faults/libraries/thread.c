// Crashes on a thread of its own.
#include <pthread.h>

void* work(void* result) {
  *(volatile int*)result = 1;
  return NULL;
}

int lazyLoad(void) {
  pthread_t worker;
  pthread_create(&worker, NULL, work, NULL);
  return pthread_join(worker, NULL) == 0;
}
