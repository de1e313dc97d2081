// Calls that the sandbox or the tracer takes part in. Each prints what a program would see.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHOW(call) show(#call, call)
#define SHOW_FILE(call) show_file(#call, call)

static void show(const char* what, long result) { printf("%s: %s\n", what, result < 0 ? strerror(errno) : "ok"); }

static void show_file(const char* what, int fd) {
  struct stat info;
  show(what, fd);
  if (!fstat(fd, &info)) printf("mode %o, append %d\n", info.st_mode, !!(fcntl(fd, F_GETFL) & O_APPEND));
}

static void opens(void) {
  umask(077);
  SHOW_FILE(open("private", O_RDONLY | O_CREAT, 0666));
  umask(0);
  SHOW_FILE(open("public", O_RDONLY | O_CREAT, 0666));
  SHOW_FILE(open("unreadable", O_RDONLY | O_CREAT, 0));
  SHOW_FILE(open("/tmp", O_TMPFILE | O_RDWR | O_APPEND, 0662));
  SHOW(open(".", O_RDONLY | O_CREAT, 0666));
  SHOW(open("new/", O_RDONLY | O_CREAT, 0666));
  SHOW(open("none/new", O_RDONLY | O_CREAT, 0666));
  SHOW(symlink("target", "dangling") || symlink("loop", "loop") || symlink("/dev/fd", "descriptors"));
  SHOW(open("dangling", O_RDONLY | O_CREAT | O_NOFOLLOW, 0666));
  SHOW_FILE(open("dangling", O_RDONLY | O_CREAT, 0640));
  SHOW(open("loop", O_RDONLY));
  SHOW(open("loop/file", O_RDONLY));
  dup2(open("target", O_RDONLY), 99);
  SHOW_FILE(open("descriptors/99", O_RDONLY));
  SHOW_FILE(openat(open("/proc/self", O_RDONLY), "fd/99", O_RDONLY));
  SHOW_FILE(open("/proc//self/cwd/public", O_RDONLY));
}

static void on_alarm(int signal) {}

static void alarm_often(int flags) {
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = flags}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
}

static void fifos(void) {
  mkfifo("fifo", 0600);
  alarm_often(0);
  SHOW(open("fifo", O_RDONLY));
  SHOW(open("fifo", O_WRONLY));
  alarm_often(SA_RESTART);
  if (!fork()) usleep(70000), alarm(20), _exit(open("fifo", O_WRONLY) < 0);
  SHOW(open("fifo", O_RDONLY));
  alarm(0);
}

// Each wait must time out, though ignored signals keep coming.
static void waits(void) {
  const pid_t parent = getpid(), child = fork();
  if (!child) {
    for (int i = 0; i < 10000 && !kill(parent, i % 2 ? SIGCHLD : SIGWINCH); i++) usleep(2000);
    _exit(0);
  }
  struct epoll_event event;
  SHOW(epoll_wait(epoll_create1(0), &event, 1, 30));
  sigset_t none;
  sigemptyset(&none);
  SHOW(sigtimedwait(&none, NULL, &(struct timespec){0, 30000000}));
  int pair[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
  setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 30000}, sizeof(struct timeval));
  SHOW(read(pair[0], &event, 1));
  alarm_often(SA_RESTART);
  SHOW(epoll_wait(epoll_create1(0), &event, 1, 20000));
  alarm(0);
  printf("still signalled: %d\n", !waitpid(child, NULL, WNOHANG));
  kill(child, SIGKILL);
}

int main(int count, char** words) {
  setvbuf(stdout, NULL, _IONBF, 0);
  if (!strcmp(words[1], "system")) return system(words[2]) != 0;
  char folder[] = "XXXXXX";
  if (chdir(getenv("TMPDIR")) || chdir(mkdtemp(folder))) return 2;
  int status;
  const pid_t child = count > 2 ? fork() : 0;
  if (child) return waitpid(child, &status, 0) < 0 || status;
  if (!strcmp(words[1], "opens")) opens();
  if (!strcmp(words[1], "fifos")) fifos();
  if (!strcmp(words[1], "waits")) waits();
  if (count > 2) _exit(0);
  return 0;
}
