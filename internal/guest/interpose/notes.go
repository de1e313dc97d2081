package interpose

import (
	"fmt"
	"path/filepath"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/gpu"
	"github.com/hiploader/hiploader/internal/guest/callsite"
	"github.com/hiploader/hiploader/internal/guest/progress"
)

// Only a library that was built here shows the stacks of its calls. So only such a library gets these
// notes, and none is about what cuBLAS or the runtime itself does.

// Allocated records which call an allocation came from.
func Allocated(pointer uintptr, stack []uintptr) {
	p := current.Load()
	if p == nil {
		return
	}
	if a, ok := p.find(pointer); ok && !a.freed {
		a.site = new(callsite.At(stack))
		p.record(a)
	}
}

// CallFailed is told of each call of the runtime that returns an error. It reports whether that error is worth a note.
func CallFailed(code driver.Code) bool {
	if _, isFault := gpu.FaultKind(code); isFault {
		return false
	}
	if p := current.Load(); p != nil && p.foreign.Load() != nil { // the call may have refused guarded memory
		p.addDoubt(progress.DoubtFailure)
	}
	return true
}

// Leaked lists the memory that the library has not freed.
func Leaked() (leaked []callsite.Allocation) {
	p := current.Load()
	if p == nil {
		return nil
	}
	p.memoryMu.RLock()
	defer p.memoryMu.RUnlock()
	for a := range p.memory.Values {
		if !a.freed && a.site != nil {
			leaked = append(leaked, callsite.Allocation{Site: *a.site, Bytes: a.bytes})
		}
	}
	return leaked
}

// placeOf gives the FILE:LINE at which a buffer was allocated, or "".
func (m *allocations) placeOf(base uint64) string {
	a, _ := m.find(uintptr(base))
	if a.site == nil || a.site.Line().Line == 0 {
		return ""
	}
	return fmt.Sprintf("%s:%d", filepath.Base(a.site.Line().File), a.site.Line().Line)
}
