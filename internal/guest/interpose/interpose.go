// Package interpose checks a library that uses a GPU vendor's own runtime. It hooks the functions that allocate
// memory and launch kernels. Memory then comes from checked mode, with its guards and poison, and a kernel that has
// PTX is replaced by a copy that checks itself. On NVIDIA the hooks are in the driver, through which every
// copy of CUDA's runtime works, static or shared.
//
// Whatever is not understood runs unchanged, with a note. If the checks may have changed the verdict, the host
// is told to run the library again without them: see [progress.Doubt].
package interpose

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/checked"
	"github.com/hiploader/hiploader/internal/device/hooks"
	"github.com/hiploader/hiploader/internal/guest/progress"
)

// Options say where checked memory comes from, and who is told of what is found.
type Options struct {
	Backend driver.Backend
	// Open returns the process's device, in checked mode.
	Open       func() (*hip.Device, error)
	Progress   *progress.Writer
	ReadSource func(file string) string
}

// vendor is what differs between CUDA and ROCm, apart from the hooks themselves.
type vendor interface {
	// onOurDevice reports whether the calling thread's work goes to the context that checked mode uses.
	onOurDevice() bool
	// synchronize waits for all streams, and returns the vendor's code.
	synchronize() uintptr
	// rangeOf finds the vendor's allocation that holds an address.
	rangeOf(address uint64) (base uint64, bytes int, ok bool)
	// reachesHost reports whether the GPU can use ordinary memory, and there is some at the address.
	reachesHost(address uint64) bool
}

// interposer is the state of the process's hooks.
type interposer struct {
	Options
	vendor
	open    func() (*checked.Foreign, error)
	foreign atomic.Pointer[checked.Foreign] // nil until open has succeeded
	stopped chan error

	// capturing is read-locked while a hook uses the device. A graph's capture forbids that, on every thread.
	capturing sync.RWMutex
	captures  int

	allocations
	launches

	mu      sync.Mutex
	doubt   progress.Doubt
	settled bool // doubt is final
	noted   map[string]bool
}

var (
	enabled *Options
	current atomic.Pointer[interposer]
)

// Enable lets [Start] hook a runtime in this process.
func Enable(options Options) { enabled = &options }

// Start comes before the library at path is opened. It does nothing unless that uses a vendor's runtime.
func Start(path string) {
	if enabled == nil || current.Load() != nil {
		return
	}
	p := &interposer{Options: *enabled, stopped: make(chan error, 1), allocations: newAllocations(), noted: map[string]bool{}}
	p.open = sync.OnceValues(p.openDevice)
	if err := p.hookRuntimeOf(path); err != nil {
		p.note("", "the library's own memory and kernels were not checked: %v", err)
	} else if p.vendor != nil {
		current.Store(p)
	}
}

func (p *interposer) openDevice() (*checked.Foreign, error) {
	dev, err := p.Open()
	if err != nil {
		return nil, err
	}
	f, err := hooks.Foreign(dev)
	if err == nil {
		f.PlaceOf = p.placeOf
		p.foreign.Store(f)
	}
	return f, err
}

// Stopped gives the error that ends the call at once: a fault, or why the checks cannot go on.
// The thread that met it never returns to the library.
func Stopped() <-chan error {
	if p := current.Load(); p != nil {
		return p.stopped
	}
	return nil
}

// shutDown is what the driver returns once its own exit handler has run.
const shutDown driver.Code = 4

// Verify waits for the last launch, and returns the fault of any.
func Verify() error {
	p := current.Load()
	if p == nil || p.foreign.Load() == nil {
		return nil
	}
	if err := p.judge(p.foreign.Load().Verify()); !errors.Is(err, shutDown) {
		return err
	}
	return nil
}

func (p *interposer) whileNoCapture(work func()) (done bool) {
	p.capturing.RLock()
	defer p.capturing.RUnlock()
	if p.captures == 0 {
		work()
	}
	return p.captures == 0
}

// withDevice runs work, unless the calling thread's memory and launches have to be left alone.
func (p *interposer) withDevice(work func(*checked.Foreign)) (done bool) {
	p.whileNoCapture(func() {
		if !p.onOurDevice() {
			p.note("", "work in a context that the code made itself was not checked")
		} else if f, err := p.open(); err != nil {
			p.note("", "the library's own memory and kernels were not checked: %v", err)
		} else {
			work(f)
			done = true
		}
	})
	return done
}

// changeCaptures counts the captures in progress.
func (p *interposer) changeCaptures(by int) {
	p.capturing.Lock()
	defer p.capturing.Unlock()
	p.captures = max(p.captures+by, 0)
}

// judge returns the error of checked mode as the host is to see it.
func (p *interposer) judge(err error) error {
	fault, ok := errors.AsType[*driver.Fault](err)
	if !ok {
		return err
	}
	if f := fault.Finding; f != nil && f.Kind == driver.BadAddress && p.mayBeValid(f) {
		return p.giveUp("a kernel may be using memory from a source that checks do not follow")
	}
	p.settle(0)
	return err
}

// mayBeValid reports whether a bad address may be that of memory which the hooks have not seen.
func (p *interposer) mayBeValid(f *driver.Finding) bool {
	foreign := p.foreign.Load()
	if f.Space != driver.GlobalSpace && f.Space != driver.HeapSpace || f.Address < minAddress || foreign.Knows(f.Address) {
		return false
	}
	if p.heapUsed.Load() && p.heapUnseen.Load() || p.reachesHost(f.Address) {
		return true
	}
	base, _, valid := p.rangeOf(f.Address)
	return valid && f.Space == driver.GlobalSpace && !foreign.Knows(base)
}

// giveUp returns the error that ends a run whose checks have got in the code's way.
func (p *interposer) giveUp(why string) error {
	p.note("", "the code was run without checks, since %s", why)
	p.settle(progress.DoubtFailure)
	return errors.New("checks cannot go on, since " + why)
}

// stop ends the call, and never returns.
func (p *interposer) stop(err error) {
	select {
	case p.stopped <- err:
	default:
	}
	select {}
}

// stopAtFault returns err, unless that is a fault.
func (p *interposer) stopAtFault(err error) error {
	if _, isFault := errors.AsType[*driver.Fault](err); isFault {
		p.stop(p.judge(err))
	}
	return err
}

func (p *interposer) addDoubt(d progress.Doubt) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.settled {
		p.doubt |= d
		p.Progress.Doubt(p.doubt)
	}
}

func (p *interposer) settle(d progress.Doubt) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.settled = true
	p.Progress.Doubt(d)
}

// note says what was not checked, once for each reason. So it names only the first kernel that had that reason.
func (p *interposer) note(kernel, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.noted[message] {
		return
	}
	if p.noted[message] = true; kernel != "" {
		message = kernel + ": " + message
	}
	p.Progress.Note(driver.Note{Kind: driver.NotChecked, Message: message})
}
