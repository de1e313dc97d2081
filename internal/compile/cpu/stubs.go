package cpu

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/hiploader/hiploader/internal/compile/cpu/merge"
)

// These are in the order of Op, and of the kinds of __hiploader_atomic, in hiploader/cpu/hooks.h.
var (
	accessHooks = []string{"read", "write", "volatile_read", "volatile_write"}
	atomicHooks = []string{
		"load", "store", "exchange", "fetch_add", "fetch_sub", "fetch_and", "fetch_or", "fetch_xor", "fetch_nand",
		"compare_exchange_val", "compare_exchange_strong",
	}
)

// hookStubs defines the entry points of the sanitizers' runtimes, for one object alone. Each passes a code to a
// function of hooks.h. As C++ functions they would take longer to compile than most kernels.
func hookStubs() string {
	jump := "mov $%d, %%r9d; jmp __hiploader_%s"
	// Most accesses are to a thread's own variables or to threadIdx and the like, which are the ranges of the StackHeader.
	filter := "mov %rsp, %rax; and $-0x40000000, %rax; " +
		"mov %rdi, %rdx; sub (%rax), %rdx; cmp 8(%rax), %rdx; jb __tsan_init; " +
		"mov %rdi, %rdx; sub 16(%rax), %rdx; cmp 24(%rax), %rdx; jb __tsan_init; jmp __hiploader_access"
	if runtime.GOARCH == "arm64" {
		jump = "mov w5, #%d; b __hiploader_%s"
		filter = "mov x2, sp; and x2, x2, #-0x40000000; " +
			"ldp x3, x4, [x2]; sub x3, x0, x3; cmp x3, x4; b.lo __tsan_init; " +
			"ldp x3, x4, [x2, #16]; sub x3, x0, x3; cmp x3, x4; b.lo __tsan_init; b __hiploader_access"
	}
	var text strings.Builder
	fmt.Fprintf(&text, `__hiploader_filter: %s\n`, filter)
	stub := func(target string, kind, bytes int, names ...string) {
		fmt.Fprintf(&text, `%s: %s\n`, strings.Join(names, ": "), fmt.Sprintf(jump, bytes<<8|kind, target))
	}
	for _, bytes := range []int{1, 2, 4, 8, 16} {
		for kind, name := range accessHooks {
			target := "filter"
			if strings.HasPrefix(name, "volatile") { // the runtime's threads meet through such accesses to its state
				target = "access"
			}
			stub(target, kind, bytes, fmt.Sprint("__tsan_", name, bytes), fmt.Sprint("__tsan_unaligned_", name, bytes))
		}
	}
	for _, bytes := range []int{1, 2, 4, 8} {
		for kind, name := range atomicHooks {
			stub("atomic", kind, bytes, fmt.Sprint("__tsan_atomic", 8*bytes, "_", name))
		}
		stub("atomic", len(atomicHooks)-1, bytes, fmt.Sprint("__tsan_atomic", 8*bytes, "_compare_exchange_weak"))
	}
	stub("access", 0, 0, "__tsan_read_range")
	stub("access", 1, 0, "__tsan_write_range")
	stub("access", 0, 8, "__tsan_vptr_read")
	stub("access", 1, 8, "__tsan_vptr_update")
	stub("copy", 0, 0, "memcpy", "memmove", "__tsan_memcpy", "__tsan_memmove")
	stub("copy", 1, 0, "memset", "__tsan_memset")
	stub("fence", 0, 0, "__tsan_atomic_thread_fence", "__tsan_atomic_signal_fence")
	stub("misaligned", 0, 0, "__ubsan_handle_type_mismatch_v1")
	return fmt.Sprintf(`asm(".pushsection %s,\"ax\",%%progbits\n.balign 4\n%s__tsan_init: ret\n.popsection");`+"\n", merge.HookSection, text.String())
}
