// Functions that misbehave or try a door. One that tries returns 0 or errno.
#include <arpa/inet.h>
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PROBE(name) extern "C" int name([[maybe_unused]] const char* text)
#define NOINLINE __attribute__((noinline))

static const int patience = 20;  // seconds after which a hang gives up
static int* volatile nowhere;
static int outcome(long result) { return result < 0 ? errno : 0; }

namespace shapes {
template <class T> inline __attribute__((always_inline)) void store(T* to) { *to = 1; }
NOINLINE void fill(int* to) { store(to); }
}  // namespace shapes

NOINLINE static int recurse(int depth) {
  volatile char frame[256] = {1};
  return depth < 1 << 20 ? recurse(depth + 1) + frame[0] : 0;
}

static int on_thread(void* (*work)(void*)) {
  pthread_t thread;
  pthread_create(&thread, nullptr, work, nullptr);
  return pthread_join(thread, nullptr);
}

static void eat(size_t mebibytes, int sharing) {
  for (size_t i = 0; i < mebibytes; i++)
    memset(mmap(nullptr, 1 << 20, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0), 1, 1 << 20);
}

PROBE(write_null) { printf("about to"); shapes::fill(nowhere); return 1; }
PROBE(read_wild) { return *(volatile int*)0x123450000; }
PROBE(call_null) { return ((int (*)())nowhere)() + 1; }
PROBE(overflow) { return recurse(0); }
PROBE(thread_null) { return on_thread([](void*) -> void* { shapes::fill(nowhere); return nullptr; }); }
PROBE(thread_overflow) { return on_thread([](void*) { return (void*)(long)recurse(0); }); }
PROBE(thread_abort) { return on_thread([](void*) -> void* { abort(); }); }
PROBE(fail_assert) { assert(text == nullptr); return 0; }
PROBE(quit) { exit(atoi(text)); }
PROBE(terminate) { raise(SIGTERM); return sleep(patience); }
PROBE(say) { return printf("%s", text); }
PROBE(complain) { return fprintf(stderr, "%s\n", text); }
PROBE(wait_for_ever) { return sleep(patience) + 1; }
PROBE(suspend) { return raise(SIGSTOP) + 1; }

extern "C" int defined_nowhere();
PROBE(undefined) { return defined_nowhere(); }

PROBE(buffer_and_abort) {
  static char buffer[4096];
  setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
  printf("%s", text);
  abort();
}

PROBE(abort_in_handler) {
  struct sigaction action = {};
  action.sa_handler = [](int) { abort(); };
  sigaction(SIGSEGV, &action, nullptr);
  shapes::fill(nowhere);
  return 1;
}

PROBE(survive_signal) {
  static sigjmp_buf back;
  struct sigaction action = {}, before;
  action.sa_handler = [](int) { siglongjmp(back, 1); };
  sigaction(SIGSEGV, &action, &before);
  if (!sigsetjmp(back, 1)) shapes::fill(nowhere);
  return sigaction(SIGSEGV, &before, nullptr);
}

PROBE(spin) {
  for (time_t end = time(nullptr) + patience; time(nullptr) < end;) {}
  return 0;
}

PROBE(flood) {
  puts("first");
  static char line[1 << 20];
  memset(line, 'x', sizeof line);
  for (int i = 0; i < 16; i++) fwrite(line, 1, sizeof line, stdout);
  return puts("last") < 0;
}

PROBE(close_all) {
  for (int fd = atoi(text); fd < 256; fd++) close(fd);
  return 0;
}

PROBE(grow) { eat(512, MAP_PRIVATE); return sleep(patience) + 1; }
PROBE(grow_shared) { eat(512, MAP_SHARED); return sleep(patience) + 1; }

PROBE(grow_in_daemon) {
  if (fork() == 0) {
    setsid();
    if (fork() == 0) { eat(512, MAP_PRIVATE); sleep(patience); }
    _exit(0);
  }
  return sleep(patience);
}

PROBE(touch_host_memory) {
  const size_t size = 256 << 20;
  memset(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, 3, 0), 1, size);
  return usleep(300000);
}

PROBE(leave_daemon) {
  pid_t child = fork();
  if (child == 0) {
    setsid();
    pid_t daemon = fork();
    if (daemon == 0) sleep(patience); else dprintf(1, "%d\n", daemon);
    _exit(0);
  }
  return outcome(waitpid(child, nullptr, 0));
}

PROBE(try_read) { return outcome(open(text, O_RDONLY)); }
PROBE(try_write) { return outcome(open(text, O_WRONLY | O_CREAT, 0600)); }
PROBE(try_truncate) { return outcome(truncate(text, 0)); }
PROBE(try_remove) { return outcome(unlink(text)); }
PROBE(try_chmod) { return outcome(chmod(text, 0400)); }
PROBE(try_fchmod) { return outcome(fchmod(open(text, O_RDONLY), 0400)); }
PROBE(try_times) { const timeval times[2] = {{1000, 0}, {1000, 0}}; return outcome(utimes(text, times)); }
PROBE(try_signal) { return outcome(kill(atoi(text), 0)); }
PROBE(try_trace) { return outcome(ptrace(PTRACE_SEIZE, atoi(text), 0, 0)); }

static int reach_loopback(int type, const char* port) {
  sockaddr_in to = {AF_INET, htons(atoi(port)), {htonl(INADDR_LOOPBACK)}};
  int fd = socket(AF_INET, type, 0);
  return outcome(fd < 0 ? fd : connect(fd, (sockaddr*)&to, sizeof to));
}
PROBE(try_tcp) { return reach_loopback(SOCK_STREAM, text); }
PROBE(try_udp) { return reach_loopback(SOCK_DGRAM, text); }

static int reach_unix(int type, const char* path) {
  sockaddr_un to = {AF_UNIX};
  strncpy(to.sun_path, path, sizeof to.sun_path - 1);
  int fd = socket(AF_UNIX, type, 0);
  if (fd < 0) return errno;
  return outcome(type == SOCK_STREAM ? connect(fd, (sockaddr*)&to, sizeof to) : sendto(fd, "x", 1, 0, (sockaddr*)&to, sizeof to));
}
PROBE(try_unix) { return reach_unix(SOCK_STREAM, text); }
PROBE(try_unixgram) { return reach_unix(SOCK_DGRAM, text); }

// The way in which CUDA names its threads.
PROBE(name_thread) {
  char path[64];
  snprintf(path, sizeof path, "/proc/self/task/%d/comm", gettid());
  FILE* file = fopen(path, "wb");
  return !file || fputs("worker", file) < 0 || fclose(file) ? errno : 0;
}

PROBE(calls_under_timer) {
  struct sigaction action = {};
  action.sa_handler = [](int) {};
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGUSR1, &action, nullptr);
  sigevent event = {};
  event.sigev_notify = SIGEV_THREAD_ID, event.sigev_signo = SIGUSR1, event._sigev_un._tid = gettid();
  timer_t timer;
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  const itimerspec often = {{0, 500000}, {0, 500000}};
  timer_settime(timer, 0, &often, nullptr);
  int failure = 0;
  const int folder = open(text, O_PATH);
  for (int i = 0; i < 500 && !failure; i++) {
    int fd = open("/dev/null", O_RDONLY);
    if (fd < 0 || close(fd) || chmod(text, 0700) || kill(getpid(), 0) || utimes(text, nullptr) || mkdirat(folder, "a", 0700) ||
        renameat(folder, "a", folder, "b") || unlinkat(folder, "b", AT_REMOVEDIR))
      failure = errno;
  }
  timer_delete(timer);
  return failure;
}

PROBE(child_calls_under_timer) {
  int status;
  if (pid_t child = fork()) return waitpid(child, &status, 0) < 0 || !WIFEXITED(status) ? -1 : WEXITSTATUS(status);
  _exit(calls_under_timer(text));
}

// Counts reads of the hidden file, while another thread swaps the path and a link. -1 if the other was never read.
PROBE(race_for_hidden) {
  static char path[] = "_env", folder[4096], link[4096], next[4096];
  static volatile bool done;
  getcwd(folder, sizeof folder);
  snprintf(link, sizeof link, "%s/link", text);
  snprintf(next, sizeof next, "%s/next", text);
  pthread_t thread;
  pthread_create(&thread, nullptr, [](void*) -> void* {
    char target[8192];
    for (unsigned i = 0; !done; i++) {
      *(volatile char*)path = "._"[i % 2];
      if (i % 10001) continue;
      snprintf(target, sizeof target, "%s/%s", folder, path);
      symlink(target, next);
      rename(next, link);
    }
    return nullptr;
  }, nullptr);
  int hidden = 0, visible = 0;
  for (int i = 0; i < 2000 || (!visible && i < 100000); i++) {
    char first = 0;
    int fd = open(i % 2 ? path : link, i % 4 < 2 ? O_RDONLY : O_RDONLY | O_CREAT, 0600);
    if (fd >= 0 && read(fd, &first, 1) == 1) (first == '.' ? hidden : visible)++;
    if (fd >= 0) close(fd);
  }
  done = true;
  pthread_join(thread, nullptr);
  return visible ? hidden : -1;
}

PROBE(try_reopen) {
  char path[64];
  snprintf(path, sizeof path, "/proc/self/fd/%d", open(text, O_PATH));
  return try_read(path);
}

PROBE(try_openat2) {
  unsigned long long how[3] = {O_RDONLY};
  return outcome(syscall(437, AT_FDCWD, text, how, sizeof how));
}

PROBE(try_dlopen) { return !dlopen(text, RTLD_LAZY); }
PROBE(try_undumpable_read) { return prctl(PR_SET_DUMPABLE, 0) ? errno : try_read(text); }

static char mebibyte[1 << 20];
static int fill_file(int fd, int mebibytes) {
  while (mebibytes--) write(fd, mebibyte, sizeof mebibyte);
  return fd;
}

PROBE(fill_memfd) { fill_file(memfd_create("", 0), 128); return sleep(patience); }
PROBE(fill_tmpfile) { fill_file(fileno(tmpfile()), 32); return sleep(patience); }

PROBE(fill_mapped_memfds) {
  for (int i = 0; i < 128; i++) {
    int fd = fill_file(memfd_create("", 0), 1);
    mmap(nullptr, sizeof mebibyte, PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
  }
  return sleep(patience);
}

PROBE(fill_sockets) {
  rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  int ends[2];
  for (long total = 0; total < 128 << 20 && !socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends);)
    for (int end : ends) total += write(end, mebibyte, sizeof mebibyte);
  return sleep(patience);
}

// A fork bomb of at most 256 processes, each of which prints a dot.
PROBE(fork_bomb) {
  const pid_t first = getpid();
  for (int i = 0; i < 8; i++)
    if (fork() == 0) setsid(), write(1, ".", 1);
  sleep(patience);
  if (getpid() != first) _exit(0);
  return 0;
}

PROBE(start_threads) {
  pthread_t thread;
  for (int i = 0; i < 32; i++) pthread_create(&thread, nullptr, [](void*) { return (void*)(long)sleep(patience); }, nullptr);
  return 0;
}

PROBE(dig) {
  int folder = open(text, O_RDONLY | O_DIRECTORY);
  for (int i = 0; i < 3000; i++) {
    int next = mkdirat(folder, "deep", 0700) ? -1 : openat(folder, "deep", O_RDONLY | O_DIRECTORY);
    if (next < 0) return errno;
    if (i % 100 == 1) fchmod(folder, 0);
    close(folder);
    folder = next;
  }
  return 0;
}

PROBE(start_cuda) {
  void *cuda = dlopen("libcuda.so.1", RTLD_NOW), *context;
  if (!cuda) return -1;
  if (int error = ((int (*)(unsigned))dlsym(cuda, "cuInit"))(0)) return error;
  return ((int (*)(void**, int))dlsym(cuda, "cuDevicePrimaryCtxRetain"))(&context, 0);
}

PROBE(use_tmpfile) {
  FILE* file = tmpfile();
  return !file || fputs("text", file) < 0 || fclose(file) ? errno : 0;
}

PROBE(crash_in_child) {
  if (fork() == 0) shapes::fill(nowhere);
  int status;
  wait(&status);
  return printf("after") < 0 || status == 0;
}

// Stands for a standard algorithm that recurses deeply.
NOINLINE static int __descend(int depth) { return depth ? __descend(depth - 1) + !nowhere : sleep(patience); }
PROBE(wait_deep) { return __descend(200); }

// The second thread crashes while the first is in the signal's handler.
PROBE(crash_twice) {
  pthread_t thread;
  pthread_create(&thread, nullptr, [](void*) -> void* { usleep(200); shapes::fill(nowhere); return nullptr; }, nullptr);
  shapes::fill(nowhere);
  return 1;
}
