package interpose

import (
	"slices"
	"sync"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/checked"
	"github.com/hiploader/hiploader/internal/device/spans"
	"github.com/hiploader/hiploader/internal/guest/callsite"
	"github.com/hiploader/hiploader/internal/guest/progress"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// The codes on which the vendors agree.
const (
	success      = 0
	invalidValue = uintptr(driver.InvalidValue)
	outOfMemory  = uintptr(driver.OutOfMemory)
)

// codeOf drops what a register holds above a function's 32-bit result.
func codeOf(result uintptr) uintptr { return uintptr(uint32(result)) }

// allocation is memory that the library asked for.
type allocation struct {
	base  uint64
	bytes int
	// guarded says that it came from checked mode, and not from the vendor.
	guarded, freed bool
	site           *callsite.Site // nil unless the library has shown it
}

// allocations has a lock of its own, as a copy must not wait for a launch to be verified.
type allocations struct {
	memoryMu sync.RWMutex
	memory   spans.Index[allocation]
}

func newAllocations() allocations { return allocations{memory: spans.New[allocation]()} }

func (m *allocations) find(address uintptr) (allocation, bool) {
	m.memoryMu.RLock()
	defer m.memoryMu.RUnlock()
	return m.memory.Find(uint64(address), 1)
}

// record replaces all that a overlaps.
func (m *allocations) record(a allocation) {
	m.memoryMu.Lock()
	defer m.memoryMu.Unlock()
	for _, old := range m.memory.Overlapping(a.base, a.bytes) {
		m.memory.Remove(old.base)
	}
	m.memory.Add(a.base, a.bytes, a)
}

// allocate hooks a function of (pointer to the result, bytes).
func (p *interposer) allocate(c *dl.Call) uintptr {
	var ptr driver.Ptr
	if bytes := int(c.Args[1]); c.Args[0] != 0 && bytes > 0 && bytes < 1<<48 {
		p.withDevice(func(f *checked.Foreign) {
			var err error
			if ptr, err = f.Alloc(bytes); p.stopAtFault(err) == nil {
				p.record(allocation{base: uint64(ptr), bytes: bytes, guarded: true})
				*dl.Pointer[driver.Ptr](c.Args[0]) = ptr
			}
		})
	}
	if ptr != 0 {
		return success
	}
	return p.allocateUnguarded(c)
}

// allocateUnguarded is allocate for memory that only the vendor can give.
func (p *interposer) allocateUnguarded(c *dl.Call) uintptr {
	code := codeOf(c.Forward())
	if code == success {
		p.admit(*dl.Pointer[uintptr](c.Args[0]), c.Args[1])
	} else if code == outOfMemory && p.foreign.Load() != nil { // guards take memory too
		p.addDoubt(progress.DoubtFailure)
	}
	return code
}

func (p *interposer) admit(address, bytes uintptr) {
	if address == 0 || bytes == 0 {
		return
	}
	p.record(allocation{base: uint64(address), bytes: int(bytes)})
	p.withDevice(func(f *checked.Foreign) {
		_ = p.stopAtFault(f.Admit(driver.Ptr(address), int(bytes))) // else a kernel that uses it ends the checks
	})
}

// revoke comes before the vendor takes memory back.
func (p *interposer) revoke(address, bytes uintptr) {
	if f := p.foreign.Load(); f != nil && p.onOurDevice() {
		p.whileNoCapture(func() { _ = p.stopAtFault(f.Revoke(driver.Ptr(address), int(bytes))) })
	}
}

// free hooks a function whose first argument is to be freed.
func (p *interposer) free(c *dl.Call) uintptr {
	a, known := p.find(c.Args[0])
	whole := known && !a.freed && a.base == uint64(c.Args[0])
	switch {
	case a.guarded && !whole:
		return invalidValue
	case !whole:
		return c.Forward()
	}
	a.freed = true
	if p.record(a); !a.guarded {
		p.revoke(c.Args[0], 1)
		return c.Forward()
	}
	// During a capture the memory just stays.
	code := uintptr(success)
	p.withDevice(func(f *checked.Foreign) {
		code = p.synchronize()
		_ = p.stopAtFault(f.Free(driver.Ptr(a.base)))
	})
	return code
}

// within returns a hook for a copy or a fill. It refuses a range that runs off a guarded buffer, as the vendor
// would for one of its own. The numbers are those of the arguments, except the size of what is counted.
func (p *interposer) within(count, unitBytes int, pointers ...int) dl.Hook {
	return func(c *dl.Call) uintptr {
		for _, i := range pointers {
			switch a, _ := p.find(c.Args[i]); {
			case !a.guarded:
			case a.freed: // here it may still be mapped
				p.addDoubt(progress.DoubtPass)
			case uint64(c.Args[count]) > (a.base+uint64(a.bytes)-uint64(c.Args[i]))/uint64(unitBytes):
				return invalidValue
			}
		}
		return c.Forward()
	}
}

const sharesMemory = "it shares device memory with another process"

// needsVendorMemory returns a hook for a function that refuses guarded memory.
func (p *interposer) needsVendorMemory(pointer int, why string) dl.Hook {
	return func(c *dl.Call) uintptr {
		if a, _ := p.find(c.Args[pointer]); a.guarded {
			p.stop(p.giveUp(why))
		}
		return c.Forward()
	}
}

// doubting returns a hook for a function whose answer the checks can change.
func (p *interposer) doubting(d progress.Doubt) dl.Hook {
	return func(c *dl.Call) uintptr {
		p.addDoubt(d)
		return c.Forward()
	}
}

// allocateShared hooks the allocation of memory through which the host can keep a kernel waiting.
func (p *interposer) allocateShared(c *dl.Call) uintptr {
	p.mayWait.Store(true)
	return p.allocateUnguarded(c)
}

// mapping hooks a function of (address, bytes) that lets the device use that range, and unmapping its reverse.
func (p *interposer) mapping(c *dl.Call) uintptr {
	p.mayWait.Store(true)
	code := codeOf(c.Forward())
	if code == success {
		p.admit(c.Args[0], c.Args[1])
	}
	return code
}

func (p *interposer) unmapping(c *dl.Call) uintptr {
	p.revoke(c.Args[0], c.Args[1])
	return c.Forward()
}

func (p *interposer) reset(c *dl.Call) uintptr {
	if p.foreign.Load() == nil {
		return c.Forward()
	}
	SkipReset()
	return success
}

// SkipReset comes in place of a reset of the context, which would destroy checked mode's own memory.
func SkipReset() {
	p := current.Load()
	if p == nil || p.foreign.Load() == nil {
		return
	}
	if err := Verify(); err != nil {
		p.stop(err)
	}
	p.addDoubt(progress.DoubtFailure)
	p.memoryMu.Lock()
	defer p.memoryMu.Unlock()
	for _, a := range slices.Collect(p.memory.Values) { // none is a leak
		a.site = nil
		p.memory.Add(a.base, a.bytes, a)
	}
}
