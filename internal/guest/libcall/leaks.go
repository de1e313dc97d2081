package libcall

import (
	"github.com/hiploader/hiploader/internal/process/crash"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// checksLeaks reports whether LeakSanitizer is in the process. It runs as an exit handler.
func checksLeaks() bool {
	_, err := dl.Process.Symbol("__lsan_do_leak_check")
	return err == nil
}

// allowLeakCheck lets LeakSanitizer stop the threads with ptrace, which allows each only one tracer.
func allowLeakCheck() {
	if checksLeaks() {
		crash.RequestDetach()
	}
}
