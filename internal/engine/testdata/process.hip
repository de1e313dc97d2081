// Kernels that reach into their process, as they can on the CPU device only.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

__global__ void spoil() { setenv("SPOILT", "1", 1); }
__global__ void spoilt(int* out) { *out = getenv("SPOILT") != nullptr; }

static long long now() {
  timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000000LL + t.tv_nsec;
}

__global__ void nap() {
  long long began = now();
  usleep(100000);
  printf("%lld %lld\n", began, now());
}

#ifdef FOLDER
__global__ void flaky(int* out, unsigned long long mask) {
  int counter = open(FOLDER "/launches", O_CREAT | O_WRONLY | O_APPEND, 0600);
  *out = mask >> lseek(counter, 0, SEEK_END) % 64 & 1;
  (void)!write(counter, ".", 1);
  close(counter);
}

// Slow only if another process is in this kernel too.
__global__ void contend() {
  int lock = open(FOLDER "/lock", O_CREAT | O_RDWR, 0600);
  if (flock(lock, LOCK_EX | LOCK_NB)) sleep(10);
  usleep(400000);
  close(lock);
}
#endif
