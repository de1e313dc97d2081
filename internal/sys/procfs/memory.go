package procfs

import (
	"os"

	"golang.org/x/sys/unix"
)

// ReadMemory fills data, which is not empty, from the memory of a thread's
// process. It may stop short where that is not mapped.
func ReadMemory(thread int, data []byte, address uint64) (int, error) {
	local := unix.Iovec{Base: &data[0]}
	local.SetLen(len(data))
	// The kernel promises a partial read only of whole pieces.
	first := min(len(data), os.Getpagesize()-int(address%uint64(os.Getpagesize())))
	n, err := unix.ProcessVMReadv(thread, []unix.Iovec{local}, []unix.RemoteIovec{
		{Base: uintptr(address), Len: first}, {Base: uintptr(address) + uintptr(first), Len: len(data) - first},
	}, 0)
	return max(n, 0), err
}

// WriteMemory writes to another process.
func WriteMemory(thread int, data []byte, address uint64) error {
	local := unix.Iovec{Base: &data[0]}
	local.SetLen(len(data))
	_, err := unix.ProcessVMWritev(thread, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0)
	return err
}

// YamaForbidsTracing reports whether a process without capabilities may neither trace its children nor read their memory.
func YamaForbidsTracing() bool {
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // absent without Yama
	return len(scope) > 0 && scope[0] >= '2'
}
