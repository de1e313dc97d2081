// Switching between stacks: all that depends on the processor.
#pragma once
#pragma GCC system_header

#include "state.h"

namespace __hiploader {

struct Context {
  void *stack, *frame, *resume;
};

// The switch is inlined and jumps, since a return to another thread's caller
// would be mispredicted. The compiler saves whichever registers are live. It
// returns from, as the thread that switches back has it in a register.
#if defined(__x86_64__)

constexpr long futex_call = 202;
constexpr unsigned return_address_bytes = 8;

__HIPLOADER_INLINE Context* switch_context(Context* from, Context* to) {
  __asm__ volatile(
      "leaq 1f(%%rip), %%rax\n\t"
      "movq %%rsp, 0(%0)\n\t"
      "movq %%rbp, 8(%0)\n\t"
      "movq %%rax, 16(%0)\n\t"
      "movq 0(%1), %%rsp\n\t"
      "movq 8(%1), %%rbp\n\t"
      "jmpq *16(%1)\n"
      "1:"
      : "+D"(from), "+S"(to)
      :
      : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
        "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",
        "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15",
#if defined(__AVX512F__) || defined(__HIPLOADER_AVX512__)
        "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23",
        "xmm24", "xmm25", "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31",
        "k0", "k1", "k2", "k3", "k4", "k5", "k6", "k7",
#endif
        "st", "st(1)", "st(2)", "st(3)", "st(4)", "st(5)", "st(6)", "st(7)", "cc", "memory");
  return to;
}

// It names no vector register: assert reaches it also from files that are not tuned to the processor.
__HIPLOADER_INLINE void leave_for_context(Context* to) {
  __asm__ volatile("movq 0(%0), %%rsp\n\tmovq 8(%0), %%rbp\n\tjmpq *16(%0)" : : "S"(to) : "memory");
}

#elif defined(__aarch64__)

constexpr long futex_call = 98;
constexpr unsigned return_address_bytes = 0;

__HIPLOADER_INLINE Context* switch_context(Context* from, Context* to) {
  register Context* saved __asm__("x0") = from;
  register Context* restored __asm__("x1") = to;
  __asm__ volatile(
      "mov x2, sp\n\t"
      "adr x16, 1f\n\t"
      "stp x2, x29, [%0]\n\t"
      "str x16, [%0, 16]\n\t"
      "ldp x2, x29, [%1]\n\t"
      "ldr x16, [%1, 16]\n\t"
      "mov sp, x2\n\t"
      "mov x30, xzr\n\t"
      "br x16\n"
      "1:"
      : "+r"(saved), "+r"(restored)
      :
      : "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15",
        "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x30",
        "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15",
        "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29",
        "v30", "v31", "cc", "memory");
  return restored;
}

__HIPLOADER_INLINE void leave_for_context(Context* to) {
  Context abandoned;
  switch_context(&abandoned, to);
}

#else
#error "the CPU device runs on x86-64 and arm64"
#endif

// An entry never returns, so AddressSanitizer's red zones in its frame would stay on the stack for the next launch.
#define __HIPLOADER_ENTRY __attribute__((no_sanitize("address")))

// The context that starts entry, which must not return, on the stack that ends at top. Entry
// is given the arguments of the switch. The stack's last 32 bytes must be zero, to end a backtrace.
__HIPLOADER_INLINE Context new_context(char* top, void (*entry)(Context* from, Context* to)) {
  return {top - 16 - return_address_bytes, nullptr, (void*)entry};
}

}  // namespace __hiploader
