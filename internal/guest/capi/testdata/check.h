// Each CHECK is an exported function that returns 0 if all its expectations held.
#pragma once
#include <stdio.h>

static int failures;

#define CHECK(name)                                        \
  static void name##Body();                                \
  extern "C" int name() { return name##Body(), failures; } \
  static void name##Body()

#define EXPECT(condition) \
  if (!(condition)) failures++, printf("line %d: not true: %s\n", __LINE__, #condition)

#define GIVES(want, ...)                                                                                     \
  if (long long given = (__VA_ARGS__); given != (long long)(want))                                               \
  failures++, printf("line %d: %s gave %lld, want %lld\n", __LINE__, #__VA_ARGS__, given, (long long)(want))

#define OK(...) GIVES(0, __VA_ARGS__)

// Runtime calls on a GPU are the vendor's, whose codes for some bad calls differ from HIP's contract.
#ifdef __HIPLOADER_CPU__
#define ON_CPU(...) __VA_ARGS__
#else
#define ON_CPU(...)
#endif
