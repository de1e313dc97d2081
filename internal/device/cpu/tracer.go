package cpu

import (
	"runtime"
	"structs"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/cpu/race"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// stage, accessRange, traceState and stackHeader mirror hiploader/cpu/hooks.h.
type stage uint32

const (
	locate stage = iota
	start
	ended
	logFull
	badAccess
)

type accessRange struct {
	_                         structs.HostLayout
	start, readable, writable uint64
	watch                     watch
}

// watch says which accesses to a range are logged.
type watch uint64

const (
	watchNone watch = iota
	watchGates
	watchAll
)

type traceState struct {
	_ structs.HostLayout
	workerState
	stage             stage
	blockIndex        driver.Dim3
	anchor            uint64
	paused            struct{ stack, frame, resume uint64 }
	bad               race.Event
	logged, unsettled uint32
	rank              uint16
	logging           bool
	hints             [1024]uint8
	ranges            [64]accessRange
	log               [2048 + 1]race.Event
}

// stackHeader lies below a worker's stacks, where a hook finds it by rounding its stack pointer down.
type stackHeader struct {
	_             structs.HostLayout
	stacks, state span
	trace         uintptr
}

// The header's size is that of the largest page.
const stacksAlignment, stackHeaderBytes = 1 << 30, 64 << 10

// tracer runs instrumented blocks for a worker. Such a block has its own stack, so it can pause and
// return here: to have its log read, or to ask about an address. Native code never calls into Go.
type tracer struct {
	worker *worker
	state  traceState
	block  race.Block
	args   [2]uintptr

	serial       uint64 // of the latest launch
	kernel       *checkedKernel
	threadLocals uint64     // where the image's are, on the thread in hand
	added        int        // ranges
	basis        rangeBasis // zero if some range is for this launch only
}

// rangeBasis is what must stay the same for a later launch to use the same ranges.
type rangeBasis struct {
	image                  *image
	threadLocals, removals uint64
}

func (w *worker) tracer() *tracer {
	if w.traces == nil {
		w.traces = &tracer{worker: w, state: traceState{workerState: w.state}}
	}
	return w.traces
}

func (t *tracer) enter(c *checkedLaunch) {
	t.args = [...]uintptr{uintptr(unsafe.Pointer(&c.traced)), uintptr(unsafe.Pointer(&t.state))}
	purego.SyscallN(dl.Pointer[kernelRecord](c.traced.kernel).run, t.args[:]...)
}

// run runs a block to its end, or up to a bad access, which it returns and which is never made.
func (t *tracer) run(c *checkedLaunch, block uint64) *driver.Finding {
	runtime.LockOSThread() // shared memory is thread-local
	defer runtime.UnlockOSThread()
	t.prepare(c, block)
	s := &t.state
	for logged := 0; ; {
		if t.enter(c); s.stage == badAccess {
			if t.admit(c) {
				continue
			}
			t.readLog(c, true)
			return t.badAccess(c)
		}
		logged += int(s.logged)
		if failed := t.readLog(c, s.stage == ended); failed || s.stage == ended || c.stopped() {
			if s.failure != noFailure {
				t.worker.state, s.failure = s.workerState, noFailure
			}
			return nil
		}
		if logged >= maxLogged && c.level != driver.SanitizeAll {
			s.logging = false
			c.tooLong.Store(true)
		}
	}
}

// readLog reports whether a race is sure.
func (t *tracer) readLog(c *checkedLaunch, last bool) bool {
	s := &t.state
	c.lock()
	defer c.mu.Unlock()
	events := s.log[:s.logged]
	if s.unsettled != 0 {
		events = events[:s.unsettled-1]
	}
	t.block.Add(events)
	if s.logged, s.unsettled = 0, 0; last && s.stage == ended && s.failure == noFailure && !c.stopped() {
		t.block.End()
	}
	return c.races.Failed()
}

func (t *tracer) prepare(c *checkedLaunch, block uint64) {
	s := &t.state
	s.stage = locate
	t.enter(c)
	threadLocals := s.anchor - c.kernel.image.manifest.Checks.Anchor
	if t.serial != c.serial || t.threadLocals != threadLocals {
		if basis := (rangeBasis{c.kernel.image, threadLocals, removals.Load()}); basis != t.basis {
			clear(s.ranges[:min(t.added, len(s.ranges))])
			t.basis, t.added = basis, 0
		}
		t.findShared(c, threadLocals)
		t.serial = c.serial
		state := c.kernel.image.layout().anchorState
		state.start += threadLocals
		*dl.Pointer[stackHeader](dl.Address(t.worker.stacks)) = stackHeader{stacks: t.stacks(), state: state, trace: uintptr(unsafe.Pointer(s))}
	}
	for i := range t.block.Arrays {
		array := &t.block.Arrays[i]
		fill(bytesAt(driver.Ptr(array.Base), int(array.Bytes)), driver.Poison)
	}
	s.stage, s.blockIndex, s.rank, s.logging = start, coordinates(block, c.traced.grid), 0, true
	c.lock()
	defer c.mu.Unlock()
	t.block.Begin(c.races, block, int(volume(c.traced.block)))
}

// findShared keeps the arrays of the last launch where it can, since their records are large.
func (t *tracer) findShared(c *checkedLaunch, threadLocals uint64) {
	if t.kernel != c.kernel {
		t.block.Arrays = make([]race.Array, len(c.kernel.Checks.Shared))
	}
	t.kernel, t.threadLocals = c.kernel, threadLocals
	for i, index := range c.kernel.Checks.Shared {
		v, array := c.kernel.image.manifest.Checks.Shared[index], &t.block.Arrays[i]
		bytes := uint64(v.Size)
		if v.Name == "" {
			bytes = uint64(c.traced.sharedBytes)
		}
		if array.Bytes != bytes {
			*array = race.Array{Name: v.Name, Bytes: bytes}
		}
		array.Base = threadLocals + v.Address
	}
}

func coordinates(index uint64, extent driver.Dim3) driver.Dim3 {
	row := index / uint64(extent.X)
	return driver.Dim3{X: uint32(index % uint64(extent.X)), Y: uint32(row % uint64(extent.Y)), Z: uint32(row / uint64(extent.Y))}
}

// callers lists the return addresses of the paused thread, by its frame pointers.
func (t *tracer) callers() (addresses []uint64) {
	const most = 16
	stacks := t.stacks()
	for frame := t.state.paused.frame; len(addresses) < most && stacks.holds(frame, 16); {
		record := dl.Pointer[[2]uint64](uintptr(frame))
		frame, addresses = record[0], append(addresses, record[1])
	}
	return addresses
}

func (t *tracer) stacks() span {
	stacks := t.worker.stacks[stackHeaderBytes:]
	return span{uint64(dl.Address(stacks)), uint64(len(stacks))}
}
