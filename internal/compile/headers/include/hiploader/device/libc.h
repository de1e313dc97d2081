// The part of the C library that a GPU has. It is declared here because the real headers would
// also take names such as div, index and select, which a kernel may have.
#pragma once

#if defined(__HIPCC_RTC__) && defined(__HIPRTC_PTRDIFF_T_IS_LONG_LONG__) && __HIPRTC_PTRDIFF_T_IS_LONG_LONG__
#undef __PTRDIFF_TYPE__
#define __PTRDIFF_TYPE__ long long
#endif

#include <assert.h>
#include <float.h>
#include <stddef.h>
#include <stdint.h>

#include "../cpu/execution.h"
#include "traits.h"

// The C library's own declarations, which may follow, must agree with ours.
#ifdef __GLIBC__
#define __HIPLOADER_NOTHROW noexcept
#else
#define __HIPLOADER_NOTHROW
#endif

typedef long clock_t;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

extern "C" {
int(printf)(const char*, ...);
void* malloc(size_t) __HIPLOADER_NOTHROW;
void free(void*) __HIPLOADER_NOTHROW;
void* memcpy(void*, const void*, size_t) __HIPLOADER_NOTHROW;
void* memset(void*, int, size_t) __HIPLOADER_NOTHROW;
int abs(int) __HIPLOADER_NOTHROW;
long labs(long) __HIPLOADER_NOTHROW;
long long llabs(long long) __HIPLOADER_NOTHROW;
void abort() __HIPLOADER_NOTHROW __attribute__((__noreturn__));
}

namespace __hiploader {

struct Timespec { long seconds, nanoseconds; };
enum Clock { MonotonicClock = 1, ProcessClock = 2 };
int read_clock(int clock, Timespec*) noexcept __asm__("clock_gettime");
[[noreturn]] void host_assert_fail(const char*, const char*, unsigned, const char*) noexcept __asm__("__assert_fail");

inline long long nanoseconds(Clock clock) {
  Timespec now;
  read_clock(clock, &now);
  return now.seconds * 1000000000LL + now.nanoseconds;
}

}  // namespace __hiploader

// The device's clock runs at 1 GHz.
__HIPLOADER_FUNCTION long long clock64() { return __hiploader::nanoseconds(__hiploader::MonotonicClock); }
__HIPLOADER_FUNCTION long long wall_clock64() { return clock64(); }

// clock counts cycles in a kernel, and microseconds of processor time on the host.
__HIPLOADER_REPLACEMENT clock_t clock() __HIPLOADER_NOTHROW {
  return __hiploader::in_kernel() ? clock64() : __hiploader::nanoseconds(__hiploader::ProcessClock) / 1000;
}

// A GPU may sleep for any time from nothing up, so this only lets the block's other threads run.
__HIPLOADER_FUNCTION void __nanosleep(unsigned) { __hiploader::yield(); }

// In a kernel a failed assert is a fault of the device, not the end of the process.
__HIPLOADER_REPLACEMENT __attribute__((__noreturn__)) void __hiploader_assert_fail(
    const char* condition, const char* file, unsigned line, const char* function) noexcept {
  if (__hiploader::in_kernel()) __hiploader::assert_fail(condition, file, line, function);
  __hiploader::host_assert_fail(condition, file, line, function);
}
#define __assert_fail __hiploader_assert_fail

[[noreturn]] inline void __trap(__HIPLOADER_CALL_SITE) { __hiploader::trap(file, line); }
[[noreturn]] inline void __brkpt(__HIPLOADER_CALL_SITE) { __hiploader::trap(file, line); }
