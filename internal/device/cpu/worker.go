package cpu

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// worker is what one thread needs to run blocks.
type worker struct {
	state  workerState
	stacks []byte // they start with a stackHeader
	args   [2]uintptr
	traces *tracer // nil until it runs a block with checks
}

// newWorker reserves address space for stacks. Only the pages that a kernel touches take memory.
func newWorker() (*worker, error) {
	const (
		guard      = 1 << 20
		fiberBytes = (maxThreads*fiberStackBytes/guard + 1) * guard
		loopGuard  = guard + fiberBytes
		total      = loopGuard + guard + loopStackBytes
	)
	stacks, err := mapStacks(total)
	if err != nil {
		return nil, outOfMemory(total, err)
	}
	_ = unix.Madvise(stacks, unix.MADV_NOHUGEPAGE) // fails only where there are no huge pages
	err = errors.Join(unix.Mprotect(stacks[:stackHeaderBytes], readWrite), unix.Mprotect(stacks[guard:loopGuard], readWrite), unix.Mprotect(stacks[loopGuard+guard:], readWrite))
	if err != nil {
		return nil, errors.Join(outOfMemory(total, err), unmap(stacks))
	}
	base := dl.Address(stacks)
	return &worker{stacks: stacks, state: workerState{fiberStacksEnd: base + loopGuard, loopStackEnd: base + total}}, nil
}

// mapStacks reserves memory that starts at a multiple of stacksAlignment.
func mapStacks(bytes int) ([]byte, error) {
	all, err := reserve(stacksAlignment+bytes, anonymous|unix.MAP_NORESERVE|unix.MAP_STACK)
	if err != nil {
		return nil, err
	}
	before := int(-dl.Address(all) % stacksAlignment)
	_, _ = unmap(all[:before]), unmap(all[before+bytes:]) // what is not given back is only address space
	return all[before:][:bytes], nil
}

// run runs blocks of the launch until none is left. The worker and the launch are
// on the heap, so native code can keep their addresses.
func (w *worker) run(launch *launchState) {
	w.args = [...]uintptr{uintptr(unsafe.Pointer(launch)), uintptr(unsafe.Pointer(&w.state))}
	purego.SyscallN(dl.Pointer[kernelRecord](launch.kernel).run, w.args[:]...)
}

// fault is nil unless the kernel broke a rule on this worker.
func (w *worker) fault(f *driver.Function) error {
	kind := driver.DeviceError
	switch w.state.failure {
	case noFailure:
		return nil
	case failedAssertion:
		kind = driver.DeviceAssert
	case diverged:
		kind = driver.BarrierDivergence
	case trapped, misused:
	}
	block, thread := w.state.block, w.state.thread
	return &driver.Fault{Kind: kind, Launches: []string{f.Label}, Message: fmt.Sprintf("%s, in kernel %s, block (%d,%d,%d), thread (%d,%d,%d)",
		unix.ByteSliceToString(w.state.detail[:]), f.Label, block.X, block.Y, block.Z, thread.X, thread.Y, thread.Z)}
}
