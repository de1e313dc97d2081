// Fences, barriers that also vote, and loads and stores with cache hints.
#pragma once

#include "../cpu/execution.h"
#include "traits.h"

// A block's threads share one processor thread, so no fence is needed. But code that counts on a
// warp's lanes being in step puts this between their stores and their loads.
__HIPLOADER_FUNCTION void __threadfence_block() {
  __hiploader::lockstep(0);
  if constexpr (__hiploader::instrumented) __atomic_signal_fence(__ATOMIC_SEQ_CST);
}
__HIPLOADER_FUNCTION void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
__HIPLOADER_FUNCTION void __threadfence_system() { __threadfence(); }

__HIPLOADER_FUNCTION int __syncthreads_count(int vote, __HIPLOADER_CALL_SITE) { return __hiploader::barrier_count(vote, file, line); }
__HIPLOADER_FUNCTION int __syncthreads_or(int vote, __HIPLOADER_CALL_SITE) { return __syncthreads_count(vote, file, line) != 0; }
__HIPLOADER_FUNCTION int __syncthreads_and(int vote, __HIPLOADER_CALL_SITE) { return __syncthreads_count(!vote, file, line) == 0; }

#define __HIPLOADER_LOAD(name) \
  template <int = 0, class Pointer> inline auto name(Pointer address) { return *address; }
__HIPLOADER_LOAD(__ldg) __HIPLOADER_LOAD(__ldca) __HIPLOADER_LOAD(__ldcs) __HIPLOADER_LOAD(__ldlu)

// These bypass a GPU's first cache, so code uses them to see what another block wrote.
#define __HIPLOADER_FRESH_LOAD(name) \
  template <int = 0, class Pointer> inline auto name(Pointer address) { return __atomic_signal_fence(__ATOMIC_SEQ_CST), *address; }
__HIPLOADER_FRESH_LOAD(__ldcg) __HIPLOADER_FRESH_LOAD(__ldcv)

#define __HIPLOADER_STORE(name) \
  template <int = 0, class Value> inline void name(Value* address, __hiploader::given<Value> x) { *address = x; }
__HIPLOADER_STORE(__stwb) __HIPLOADER_STORE(__stcg) __HIPLOADER_STORE(__stcs) __HIPLOADER_STORE(__stwt)

#ifndef __clang__
#define __builtin_nontemporal_load __ldcs
#define __builtin_nontemporal_store(x, address) __stcs(address, x)
#define __builtin_assume(condition) static_cast<void>(sizeof(!(condition)))
#endif
