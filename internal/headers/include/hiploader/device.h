// What device code on the CPU device may use without including anything.
//
// Every compile reads these headers, so they include no C++ library header. They also
// use no name that a user is likely to define as a macro, such as T or N.
#pragma once

#pragma GCC system_header

#include "cpu/execution.h"

#include "device/atomics.h"
#include "device/integer.h"
#include "device/libc.h"
#include "device/math.h"
#include "device/memory.h"
#include "device/rounding.h"
#include "device/special_math.h"
#include "device/unsupported.h"
#include "device/vector_types.h"
#include "device/warp.h"
