// Ends in the way that its argument names.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const char* ending = "";
static int is(const char* name) { return !strcmp(ending, name); }

static void tell(int status, void* name) { printf("%s %d\n", (char*)name, status); }
static void plain(void) { puts("atexit"); }
static void stop(int status, void* unused) { abort(); }
static void again(void) { exit(5); }
static void slow(void) { usleep(50000); }
static void leave(void) { _exit(8); }
static void leaveBySignal(int signal) { is("exit-in-signal") ? exit(7) : _Exit(7); }
static void quick(void) { fputs("quick", stderr); }
static void nothing(int signal) {}
__attribute__((constructor)) static void first(void) { on_exit(tell, "constructor's"), atexit(slow); }
__attribute__((destructor)) static void last(void) { puts("destructor"); }

static void* work(void* more) {
  pthread_t next;
  if (!is("last-thread-exits")) usleep(30000);
  if (more) return (void*)(long)pthread_create(&next, NULL, work, NULL);
  puts("worker");
  if (is("last-thread-exits")) exit(6);
  if (is("last-thread-dies")) abort();
  return NULL;
}

int leaveThread(void) { pthread_exit(NULL); }

int main(int argc, char** argv) {
  int ends[2];
  pthread_t thread;
  ending = argv[1];
  on_exit(tell, "main's");
  atexit(plain);
  if (is("pipe") && !pipe(ends) && !close(ends[0])) return write(ends[1], "x", 1) != -1;
  if (is("file-size") && !setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0})) return write(fileno(tmpfile()), "x", 1) != -1;
  if (is("pause")) signal(SIGALRM, nothing);
  if (is("alarm") || is("pause")) return ualarm(20000, 20000), sleep(10) == 0 || ualarm(0, 0) == -1;
  if (is("handlers")) return 3;
  if (is("handlers-exit")) exit(4);
  if (is("abort-on-exit")) return on_exit(stop, NULL);
  if (is("exit-again")) return atexit(again);
  if (is("_exit")) _exit(0);
  if (is("_Exit-in-signal") || is("exit-in-signal")) {
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = leaveBySignal, .sa_flags = SA_ONSTACK}, NULL);
    return *(volatile int*)0;
  }
  if (is("_exit-in-handler")) return atexit(leave);
  if (is("_exit-in-child") && vfork() == 0) _exit(9);
  if (is("_exit-in-child")) wait(ends), _exit(WEXITSTATUS(ends[0]));
  if (is("child-crashes") && fork() == 0) return *(volatile int*)0;
  if (is("child-crashes")) return wait(ends), WTERMSIG(ends[0]);
  if (is("quick_exit")) at_quick_exit(quick), quick_exit(10);
  pthread_create(&thread, NULL, work, &thread);
  pthread_exit(NULL);
}
