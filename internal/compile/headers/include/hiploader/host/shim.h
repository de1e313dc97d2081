// The way from native code to the runtime, which lives in the Go program that
// loaded it. That program exports no symbols, so it leaves the address of a
// look-up function in the environment. Entry points are found by name: a
// library goes on working under later releases.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__NVCC__) || defined(__HIP_PLATFORM_NVIDIA__)
#define HIPLOADER_NVIDIA 1
#endif

#ifdef __cplusplus
#define HIPLOADER_DEFAULT(value) = value
extern "C" int hiploaderPid(void) __asm__("getpid");
extern "C" int hiploaderBacktrace(void**, int) __asm__("backtrace");
#else
#define HIPLOADER_DEFAULT(value)
// Under another name, since <unistd.h> would take names that programs use.
extern int hiploaderPid(void) __asm__("getpid");
extern int hiploaderBacktrace(void**, int) __asm__("backtrace");
#endif

typedef int (*hiploaderEntry)(void);

// The process in which this file found the runtime, or 0. A forked child has
// the addresses, but not the threads behind them.
static int hiploaderOwner;

// Returns null outside a plugin process.
static inline hiploaderEntry hiploaderFind(const char* name) {
  const char* published = getenv("HIPLOADER_RUNTIME");
  char* address;
  if (!published || strtol(published, &address, 10) != hiploaderPid()) return NULL;
  __atomic_store_n(&hiploaderOwner, hiploaderPid(), __ATOMIC_RELAXED);
  return ((hiploaderEntry(*)(const char*))(uintptr_t)strtoull(address, NULL, 16))(name);
}

static inline int hiploaderAbsent(void) {
  static int told;
  if (!__atomic_exchange_n(&told, 1, __ATOMIC_RELAXED))
    fputs("hiploader: this library's HIP calls work only in the plugin process that loads it: run it with `loader call`\n",
          stderr);
  return 100;  // hipErrorNoDevice
}

static inline hiploaderEntry hiploaderBind(hiploaderEntry* cache, const char* name) {
  hiploaderEntry entry = __atomic_load_n(cache, __ATOMIC_ACQUIRE);
  if (entry && __atomic_load_n(&hiploaderOwner, __ATOMIC_RELAXED) == hiploaderPid()) return entry;
  entry = hiploaderFind(name);
  __atomic_store_n(cache, entry, __ATOMIC_RELEASE);
  return entry ? entry : hiploaderAbsent;
}

// Defines a function that the runtime implements. Arguments are integers and pointers.
#define HIPLOADER_FORWARD_AS(result, name, params, args)                              \
  static inline result name params {                                                  \
    static hiploaderEntry hiploaderCache;                                             \
    return ((__typeof__(&name))(uintptr_t)hiploaderBind(&hiploaderCache, #name))args; \
  }

HIPLOADER_FORWARD_AS(int, hiploaderCalledFrom, (void* const* returnAddresses, int count), (returnAddresses, count))

// Gives the runtime the stack of this thread's last call, until it answers that it has no use for any.
__attribute__((noinline, cold, unused)) static void hiploaderShowCaller(void) {
  static int unwanted;
  void* returnAddresses[12];
  if (!__atomic_load_n(&unwanted, __ATOMIC_RELAXED))
    __atomic_store_n(&unwanted, hiploaderCalledFrom(returnAddresses + 1, hiploaderBacktrace(returnAddresses, 12) - 1), __ATOMIC_RELAXED);
}

#define HIPLOADER_FORWARD_SHOWING(always, name, params, args)                                              \
  static inline hipError_t name params {                                                                   \
    static hiploaderEntry hiploaderCache;                                                                  \
    hipError_t hiploaderError = ((__typeof__(&name))(uintptr_t)hiploaderBind(&hiploaderCache, #name))args; \
    if (always || (hiploaderError && hiploaderError != 600 /* not ready */)) hiploaderShowCaller();        \
    return hiploaderError;                                                                                 \
  }
// A report names the line of a call that fails, and of one that is PLACED.
#define HIPLOADER_FORWARD(name, params, args) HIPLOADER_FORWARD_SHOWING(0, name, params, args)
#define HIPLOADER_FORWARD_PLACED(name, params, args) HIPLOADER_FORWARD_SHOWING(1, name, params, args)

// Defines a call that this device lacks. Before C23, a C function cannot leave its parameters unnamed.
#if defined(__cplusplus) || __STDC_VERSION__ > 201710L
#define HIPLOADER_UNSUPPORTED(name, params) static inline hipError_t name params { return hiploaderUnsupported(#name); }
#else
#define HIPLOADER_UNSUPPORTED(name, params) static inline hipError_t name() { return hiploaderUnsupported(#name); }
#endif

// Readings of a table of X(name, value, text).
#define HIPLOADER_ENUMERATOR(name, value, text) name = value,
#define HIPLOADER_NAME_CASE(name, value, text) case name: return #name;
#define HIPLOADER_TEXT_CASE(name, value, text) case name: return text;
