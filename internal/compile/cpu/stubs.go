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
	// Most accesses are to a thread's own variables, just above the stack pointer, and need no check: the
	// Scheduler, which is larger than this, lies above the highest stack.
	skipOwn := "mov %rdi, %rax; sub %rsp, %rax; cmp $16384, %rax; jb __tsan_init; "
	if runtime.GOARCH == "arm64" {
		jump, skipOwn = "mov w5, #%d; b __hiploader_%s", "mov x5, sp; sub x5, x0, x5; cmp x5, #16384; b.lo __tsan_init; "
	}
	var text strings.Builder
	stub := func(target string, kind, bytes int, names ...string) {
		code := fmt.Sprintf(jump, bytes<<8|kind, target)
		if target == "access" && bytes > 0 {
			code = skipOwn + code
		}
		fmt.Fprintf(&text, `%s: %s\n`, strings.Join(names, ": "), code)
	}
	for _, bytes := range []int{1, 2, 4, 8, 16} {
		for kind, name := range accessHooks {
			stub("access", kind, bytes, fmt.Sprint("__tsan_", name, bytes), fmt.Sprint("__tsan_unaligned_", name, bytes))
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
