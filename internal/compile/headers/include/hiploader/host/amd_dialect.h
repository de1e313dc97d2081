// What programs get from hipcc without asking. It takes long to read, so only a source that fails without gets it.
#pragma once
#pragma GCC system_header

#include <array>
#include <atomic>
#include <chrono>
#include <limits>
#include <memory>
#include <string>
#include <thread>
#include <tuple>

namespace std {
using ::acosf, ::acoshf, ::asinf, ::asinhf, ::atan2f, ::atanf, ::atanhf, ::ceilf, ::cosf, ::coshf, ::expf, ::fabsf, ::floorf, ::fmodf,
    ::frexpf, ::ldexpf, ::log10f, ::logf, ::modff, ::powf, ::sinf, ::sinhf, ::sqrtf, ::tanf, ::tanhf;
}

// g++'s own take no floats.
#ifndef __clang__
#define __HIPLOADER_FETCH(name, sign)                                                                                  \
  template <class _Value, class _Term> inline auto __hiploader_##name(_Value* address, _Term x, int order) {           \
    if constexpr (__hip_internal::is_floating_point<_Value>::value) return atomicAdd(address, sign x);                 \
    else return __atomic_##name(address, x, order);                                                                    \
  }
__HIPLOADER_FETCH(fetch_add, +)
__HIPLOADER_FETCH(fetch_sub, -)
#define __atomic_fetch_add __hiploader_fetch_add
#define __atomic_fetch_sub __hiploader_fetch_sub
#endif
