// Usage: SENDER ACTION SIGNAL... Sends itself each signal, and returns the first that misbehaves.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static __thread volatile sig_atomic_t caught;
static void note(int signal) { caught = signal; }

static void* raiseHere(void* signal) {
  raise((long)signal);
  return (void*)(long)caught;
}

static void* killProcess(void* signal) {
  kill(getpid(), (long)signal);
  return NULL;
}

static void send(const char* sender, long signal, int blocked) {
  pthread_t thread;
  void* result;
  if (!strcmp(sender, "raise")) raise(signal);
  if (!strcmp(sender, "kill")) kill(getpid(), signal);
  if (strcmp(sender, "thread")) return;
  pthread_create(&thread, NULL, blocked ? killProcess : raiseHere, (void*)signal);
  pthread_join(thread, &result);
  caught = (long)result;
}

int main(int argc, char** argv) {
  const char *sender = argv[1], *action = argv[2];
  for (int i = 3; i < argc; i++) {
    int number = atoi(argv[i]), blocked = strstr(action, "block") != NULL;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    if (!strcmp(action, "handle")) signal(number, note);
    if (!strcmp(action, "ignore")) signal(number, SIG_IGN);
    if (blocked) sigprocmask(SIG_BLOCK, &set, NULL);
    send(sender, number, blocked);
    if (blocked) usleep(1000);  // time for any other thread to take it
    if (!strcmp(action, "handle") && caught != number) return number;
    if (!strcmp(action, "block") && sigtimedwait(&set, NULL, &(struct timespec){0}) != number) return number;
    if (blocked) sigprocmask(SIG_UNBLOCK, &set, NULL);
  }
  return 0;
}
