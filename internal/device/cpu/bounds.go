package cpu

import (
	"os"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/cpu/race"
	"github.com/hiploader/hiploader/internal/device/spans"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/sys/round"
)

// admit reports whether the access that the block has paused at may be made. If so, the hooks now know its range.
func (t *tracer) admit(c *checkedLaunch) bool {
	bad := &t.state.bad
	r, ok := t.rangeOf(c, bad.Address, bad.Value)
	switch {
	case !ok:
		return false
	case bad.Op == race.Misaligned:
		ok = r.watch != watchAll // a GPU keeps local variables in registers
	case !bad.Op.Reads():
		ok = r.writable != 0
	}
	if ok {
		t.state.ranges[t.added%len(t.state.ranges)] = r
		t.added++
	}
	return ok
}

func (s span) watched(w watch) accessRange {
	return accessRange{start: s.start, readable: s.bytes, writable: s.bytes, watch: w}
}

func spanOf[T any](value *T) span {
	return span{uint64(uintptr(unsafe.Pointer(value))), uint64(unsafe.Sizeof(*value))}
}

func spanOfObject(o driver.Object) span { return span{o.Base, uint64(o.Bytes)} }

// rangeOf finds the memory that holds all of an access, if a kernel may use it.
func (t *tracer) rangeOf(c *checkedLaunch, address, bytes uint64) (accessRange, bool) {
	layout := c.kernel.image.layout()
	for _, own := range [...]span{t.stacks(), spanOf(&c.traced), spanOf(c.traced.stop), spanOf(&t.state.workerState)} {
		if own.holds(address, bytes) {
			return own.watched(watchNone), true
		}
	}
	for _, state := range layout.state {
		if state.start += t.threadLocals; state.holds(address, bytes) {
			return state.watched(watchGates), true
		}
	}
	for i := range t.block.Arrays {
		if array := (span{t.block.Arrays[i].Base, t.block.Arrays[i].Bytes}); array.holds(address, bytes) {
			t.basis = rangeBasis{}
			return array.watched(watchAll), true
		}
	}
	for _, memory := range [...]*regions{&c.buffers, &pinned} {
		if buffer, ok := memory.find(address); ok {
			return buffer.watched(watchAll), buffer.holds(address, bytes)
		}
	}
	for _, constants := range layout.constants {
		if constants.holds(address, bytes) {
			return accessRange{start: constants.start, readable: constants.bytes}, true
		}
	}
	if i := slices.IndexFunc(layout.variables, func(v driver.Object) bool { return spanOfObject(v).holds(address, bytes) }); i >= 0 {
		return spanOfObject(layout.variables[i]).watched(watchAll), true
	}
	t.basis = rangeBasis{}
	return t.otherRange(c, address, bytes)
}

// otherRange is for memory whose bounds we cannot know: the device's heap, and another library's variables.
func (t *tracer) otherRange(c *checkedLaunch, address, bytes uint64) (accessRange, bool) {
	image := c.kernel.image
	v := image.layout().variableNear(address)
	if v.Base != 0 && v.Base <= address || t.sharedNear(address, image.manifest.Checks.Padding-1) != nil || c.memory.reserves(address) {
		return accessRange{}, false
	}
	if !c.otherMemory.Load() {
		if object, ok := dl.ObjectAt(uintptr(address)); !ok || uint64(object.Base) == image.base {
			return accessRange{}, false
		}
	}
	page := uint64(os.Getpagesize())
	pages := span{address &^ (page - 1), uint64(round.Up(int(address%page+bytes), int(page)))}
	// The heap gives out an address again, so a second use of it is no race.
	return pages.watched(watchGates), pages.holds(address, bytes) && isReadable(pages.start) && isReadable(pages.start+pages.bytes-page)
}

func isReadable(address uint64) (ok bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { ok = recover() == nil }()
	atomic.LoadUint32(dl.Pointer[uint32](uintptr(address)))
	return true
}

// sharedNear is the array that a bad access was most likely meant for, of those within a distance.
func (t *tracer) sharedNear(address, least uint64) (nearest *race.Array) {
	for i := range t.block.Arrays {
		array := &t.block.Arrays[i]
		if d := spans.Distance(address, array.Base, array.Bytes); d <= least {
			nearest, least = array, d
		}
	}
	return nearest
}
