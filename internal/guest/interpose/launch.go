package interpose

import (
	"encoding/binary"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/checked"
	"github.com/hiploader/hiploader/internal/guest/progress"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/sys/spin"
)

const (
	// legacyStream and perThreadStream are the vendors' names for the two default streams.
	legacyStream, perThreadStream = 1, 2
	// All of a GPU's memory lies between these.
	minAddress, maxAddress = 1 << 32, 1 << 57
	// patience is how long a launch waits for the one before it, if that could be waiting for the host or another kernel.
	patience = 2 * time.Second
	// pollInterval is how often the last launch is looked at, so that its fault is known before it can crash the host code.
	pollInterval = 2 * time.Millisecond
)

// launches is the state of launching. Its mutex is held for the whole of a launch.
type launches struct {
	launchMu sync.Mutex
	// mayWait says that a kernel could wait for more than the work before it on its stream.
	mayWait atomic.Bool
	// overdue is set while the pending launch has outlasted patience.
	overdue bool
	polling atomic.Bool
	// heapUsed says that some module allocates from the device heap, and heapUnseen that some kernel does not keep track of that.
	heapUsed, heapUnseen atomic.Bool
	// lent holds the memory that only the pending launch may use.
	lent []driver.Ptr
}

// launch is a run of a kernel that the library has asked for.
type launch struct {
	driver.Launch
	// forward makes the library's own call.
	forward func() error
	// replace returns a function that starts a copy of the kernel with checks in it, or else why there is none.
	replace func(*checked.Foreign) (start func() error, whyNot string)
}

// refusal carries the vendor's code for a launch through checked mode.
type refusal uintptr

func (refusal) Error() string { return "the launch was refused" }

func forwarding(c *dl.Call) func() error {
	return func() error {
		if code := codeOf(c.Forward()); code != success {
			return refusal(code)
		}
		return nil
	}
}

// launchCall runs the launch that describe makes of a call. That is nil if it cannot be understood.
func (p *interposer) launchCall(c *dl.Call, describe func() *launch) uintptr {
	code, _ := errors.AsType[refusal](p.launch(forwarding(c), describe))
	return uintptr(code)
}

func (p *interposer) launch(forward func() error, describe func() *launch) (err error) {
	launched := false
	p.withDevice(func(f *checked.Foreign) {
		p.launchMu.Lock()
		defer p.launchMu.Unlock()
		if l := describe(); l != nil && p.awaitTurn(f, l) {
			l.forward = forward
			launched, err = true, p.stopAtFault(p.launchChecked(f, l))
			p.pollSoon(f)
		}
	})
	if launched {
		return err
	}
	return forward()
}

// awaitTurn reports whether l can follow the pending launch. Waiting for ever would hang a kernel that waits for l.
func (p *interposer) awaitTurn(f *checked.Foreign, l *launch) bool {
	if l.Stream > legacyStream {
		p.mayWait.Store(true)
	}
	if p.mayWait.Load() { // waiting for each launch may hide a wait that the code lacks
		p.addDoubt(progress.DoubtPass)
	}
	for began := time.Now(); p.mayWait.Load(); {
		idle, err := f.Poll()
		if p.stopAtFault(err) != nil || idle {
			break
		}
		waited := time.Since(began)
		if p.overdue = p.overdue || waited > patience; p.overdue {
			p.note(l.Function.Label, "it ran unchecked, since the launch before it was still running after %v, and may have been waiting for it", patience)
			return false
		}
		if waited > pollInterval {
			spin.Nap(spin.Backoff(waited))
		}
	}
	p.overdue = false
	return true
}

func (p *interposer) launchChecked(f *checked.Foreign, l *launch) error {
	start, whyNot := l.replace(f)
	if start != nil {
		err := p.lendArguments(f, l)
		if err == nil {
			err = f.Launch(&l.Launch, true, start)
		}
		if p.stopAtFault(err) == nil {
			return nil
		}
		whyNot = "with checks in it, it could not be launched"
	}
	p.heapUnseen.Store(true)
	err := f.Launch(&l.Launch, false, l.forward)
	if err == nil {
		p.note(l.Function.Label, "it ran unchanged, since %s; only the guards round its buffers checked it", whyNot)
	}
	return err
}

// lendArguments lets a kernel use the memory that its arguments point to, where that came from a call which has no hook.
func (p *interposer) lendArguments(f *checked.Foreign, l *launch) error {
	for _, ptr := range p.lent {
		if _, hooked := p.find(uintptr(ptr)); !hooked {
			if err := f.Revoke(ptr, 1); err != nil {
				return err
			}
		}
	}
	p.lent = p.lent[:0]
	const scannedBytes = 512 // the rest of a large argument is most likely a table, and each look-up is a call of the driver
	for offset := 0; offset+8 <= min(len(l.Args), scannedBytes); offset += 8 {
		address := binary.LittleEndian.Uint64(l.Args[offset:])
		if a, _ := p.find(uintptr(address)); address < minAddress || address >= maxAddress || a.freed && !a.guarded { // a pool keeps what was freed
			continue
		}
		ptr, err := f.Discover(address, p.rangeOf)
		if err != nil {
			return err
		}
		if ptr != 0 {
			p.lent = append(p.lent, ptr)
		}
	}
	return nil
}

func (p *interposer) pollSoon(f *checked.Foreign) {
	if p.polling.Swap(true) {
		return
	}
	time.AfterFunc(pollInterval, func() {
		p.polling.Store(false)
		p.whileNoCapture(func() {
			if idle, err := f.Poll(); p.stopAtFault(err) == nil && !idle {
				p.pollSoon(f)
			}
		})
	})
}

// unchanged is the replace of a launch that can have no checks.
func unchanged(whyNot string) func(*checked.Foreign) (func() error, string) {
	return func(*checked.Foreign) (func() error, string) { return nil, whyNot }
}

// launchGraph hooks a function of (graph, stream).
func (p *interposer) launchGraph(defaultStream driver.Stream) dl.Hook {
	graph := &driver.Function{Label: "a graph"}
	return func(c *dl.Call) uintptr {
		return p.launchCall(c, func() *launch {
			l := driver.Launch{Function: graph, Stream: streamOf(c.Args[1], defaultStream)}
			return &launch{Launch: l, replace: unchanged("a graph's kernels are not replaced")}
		})
	}
}

func streamOf(handle uintptr, defaultStream driver.Stream) driver.Stream {
	if handle == 0 {
		return defaultStream
	}
	return driver.Stream(handle)
}

func (p *interposer) beginCapture(c *dl.Call) uintptr {
	p.changeCaptures(1)
	code := codeOf(c.Forward())
	if code != success {
		p.changeCaptures(-1)
	}
	return code
}

// endCapture hooks a function whose first argument is a stream. A capture also ends if it has gone wrong.
func (p *interposer) endCapture(c *dl.Call) uintptr {
	const invalidated, unjoined = 901, 904
	code := codeOf(c.Forward())
	if code == success || code == invalidated || code == unjoined {
		p.changeCaptures(-1)
	}
	return code
}
