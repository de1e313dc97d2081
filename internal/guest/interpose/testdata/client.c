// A library for the mock driver. Each function returns 1 if the driver behaved.
#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int cuCtxSetCurrent(uintptr_t), cuMemAlloc_v2(char**, size_t), cuMemFree_v2(char*), cuGetProcAddress_v2(const char*, void*);
int cuMemcpyDtoHAsync_v2(void*, void*, size_t, void*), cuIpcGetMemHandle(void*, void*), cuModuleGetFunction(uintptr_t*, uintptr_t, const char*);
int cuPointerGetAttribute(void*, int, void*);
int cuLaunchKernel(uintptr_t, int, int, int, int, int, int, int, uintptr_t, void**, void*);

static char* allocate(uintptr_t context) {
  char* p;
  int (*found)(char**, size_t);
  return cuCtxSetCurrent(context) || cuGetProcAddress_v2("cuMemAlloc", &found) || found(&p, 100) ? NULL : p;
}

static int poke(char* p, long at, int threads, uintptr_t stream) {
  uintptr_t function;
  return cuModuleGetFunction(&function, 80, "_Z4pokePcl") || cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, stream, (void*[]){&p, &at}, NULL);
}

enum { primary = 16, poison = (char)0xFE };

int right(void) {
  char *p = allocate(primary), host[101];
  return p[0] == poison && (uintptr_t)p % 512 == 0 && !poke(p, 99, 1, 0) && p[99] == 7 && poke(p, 0, 2000, 0) == 1 &&
         !cuMemcpyDtoHAsync_v2(host, p, 100, 0) && cuMemcpyDtoHAsync_v2(host, p + 1, 100, 0) == 1 && !cuMemFree_v2(p) && cuMemFree_v2(p) == 1;
}

int overrun(void) { return !poke(allocate(primary), 100, 1, 0); }

int overrunAndHang(void) { return overrun() && sleep(20) == 0; }

int ownContext(void) { return allocate(17)[0] == 0; }

int sharing(void) {
  char* p = allocate(primary);
  return !cuIpcGetMemHandle(NULL, p) && p[0] == 0;
}

// It fails on guarded memory, whose range is not that of the vendor's own.
int asksForRange(void) {
  char* p = allocate(primary);
  size_t bytes;
  return !cuPointerGetAttribute(&bytes, 12, p) && p[0] == 0;
}

// It passes only with checks, and has a stream of its own.
int luckyOrder(void) {
  char* p = allocate(primary);
  return !poke(p, 1, 1, 32) && p[0] == poison;
}

int forks(void) {
  int status;
  if (allocate(primary) && fork() == 0) _exit(allocate(primary)[0]);
  return wait(&status) > 0 && status == 0;
}
