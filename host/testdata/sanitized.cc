// Has the bug that its argument names, and otherwise none.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile int counter = 1;
static void* volatile reachable;
static void* add(void*) { return (void*)(long)(counter = counter + 1); }
static void* lose(void*) { return (void*)(long)!malloc(24); }

static void onTwoThreads(void* (*first)(void*), void* (*second)(void*)) {
  pthread_t a, b;
  pthread_create(&a, 0, first, 0), pthread_create(&b, 0, second, 0);
  pthread_join(a, 0), pthread_join(b, 0);
}

int main(int argc, char** argv) {
  const char* bug = argv[argc - 1];
  reachable = malloc(8);
  try { throw 1; } catch (int) { signal(SIGUSR1, [](int) {}), raise(SIGUSR1); }
  if (!strcmp(bug, "overflow")) ((char*)reachable)[6 + argc] = 1;
  if (!strcmp(bug, "integer")) counter = 2147483647 + counter;
  if (!strcmp(bug, "leak")) onTwoThreads(lose, add);
  if (!strcmp(bug, "null")) *(volatile int*)0 = 1;
  if (!strcmp(bug, "leak") && fork() == 0) sleep(20), _exit(0);  // a live child must not hide the end
  if (!strcmp(bug, "race")) onTwoThreads(add, add);
}
