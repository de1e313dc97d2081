// Package capi is what native code reaches when it calls HIP through our
// headers: a C face on package hip. On NVIDIA only the hiprtc and module calls
// come here, and on AMD none.
//
// Each entry point runs on the thread that called it, and its parameters are
// those of the C declaration. No pointer into the caller's memory is kept,
// except by work that C too would queue.
package capi

import (
	"context"
	"fmt"
	"os"
	"reflect"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/ebitengine/purego"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// publishedAs is read by hiploader/host/shim.h, in libraries that users keep:
// neither it nor any entry point's parameters may change.
const publishedAs = "HIPLOADER_RUNTIME"

// C has no deadlines: the host ends a process that takes too long.
var forever = context.Background()

// face is the state behind the entry points.
type face struct {
	open   func() (*hip.Device, error)
	opened atomic.Pointer[hip.Device]

	ledger
	settings
	memory

	streams   registry[*stream]
	events    registry[*event]
	modules   registry[*module]
	kernels   registry[*kernel]
	graphs    registry[*graph]
	nodes     registry[*node]
	instances registry[*graph]
	programs  registry[*program]
	links     registry[*link]
	adopted   sync.Map // the address of a library's own kernel, to its *kernel

	// capturing guards the capture state of streams and events.
	capturing sync.Mutex
	captures  []*capture
}

var installed atomic.Pointer[face]

// Install lets libraries that this process loads from now on call HIP. It
// calls open at most once, when one first needs the device.
func Install(open func() (*hip.Device, error)) {
	f := &face{open: sync.OnceValues(open), memory: newMemory()}
	installed.Store(f)
	// Setenv fails only for a malformed name.
	_ = os.Setenv(publishedAs, fmt.Sprintf("%d %x", os.Getpid(), purego.NewCallback(f.finder())))
}

// finder gives the address of an entry point. Callbacks are never freed, so each is made once.
func (f *face) finder() func(name uintptr) uintptr {
	callbacks := sync.OnceValue(func() map[string]func() uintptr {
		callbacks := map[string]func() uintptr{}
		for name, entry := range f.entryPoints() {
			callbacks[name] = sync.OnceValue(func() uintptr { return f.callback(name, entry) })
		}
		return callbacks
	})
	unknown := sync.OnceValue(func() uintptr {
		return f.callback("a call of a later release", func() error { return driver.NotSupported })
	})
	return func(name uintptr) uintptr {
		if callback := callbacks()[dl.GoString(name)]; callback != nil {
			return callback()
		}
		return unknown()
	}
}

// callback turns a function that returns an error into one that returns a code.
func (f *face) callback(name string, entry any) uintptr {
	function := reflect.ValueOf(entry)
	params := make([]reflect.Type, function.Type().NumIn())
	for i := range params {
		params[i] = function.Type().In(i)
	}
	signature := reflect.FuncOf(params, []reflect.Type{reflect.TypeFor[driver.Code]()}, false)
	return purego.NewCallback(reflect.MakeFunc(signature, func(args []reflect.Value) []reflect.Value {
		return []reflect.Value{reflect.ValueOf(f.invoke(name, function, args))}
	}).Interface())
}

func (f *face) invoke(name string, function reflect.Value, args []reflect.Value) (code driver.Code) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if r := recover(); r != nil {
			code = f.record(badAddress(name, r))
		}
	}()
	switch result := function.Call(args)[0].Interface().(type) {
	case answer:
		return driver.Code(result)
	case error:
		return f.record(result)
	}
	return 0
}

// badAddress turns the panic of a caller's wild pointer into the crash that a vendor's runtime would have had.
func badAddress(call string, panicked any) *hip.Fault {
	fault := &hip.Fault{Kind: hip.Crash, Signal: "SIGSEGV", Message: fmt.Sprintf("%s was given a bad pointer: %v", call, panicked)}
	if access, ok := panicked.(interface{ Addr() uintptr }); ok {
		fault.Address = new(uint64(access.Addr()))
		fault.Message = fmt.Sprintf("%s was given a bad pointer, and could not reach %#x", call, *fault.Address)
	}
	return fault
}

// device opens the device on first use, and fails for good after a fault.
func (f *face) device() (*hip.Device, error) {
	if err := f.ended(); err != nil {
		return nil, err
	}
	if dev := f.opened.Load(); dev != nil {
		return dev, nil
	}
	dev, err := f.open()
	if err != nil {
		return nil, f.end(err)
	}
	f.opened.Store(dev)
	return dev, nil
}

// deviceOf is device for a call that only a library built for that back end makes.
func (f *face) deviceOf(builtFor hip.Backend) (*hip.Device, error) {
	dev, err := f.device()
	if err == nil && dev.Info().Backend != builtFor {
		return nil, f.end(driver.Errorf(driver.NoBinaryForDevice,
			"the library was built for the %s back end, and this is %s: build it again, or choose --backend %[1]s", builtFor, dev.Info().Backend))
	}
	return dev, err
}

func (f *face) cpu() (*hip.Device, error) { return f.deviceOf(hip.CPU) }

// put stores a result where the caller asked for it.
func put[T any](out *T, value T) error {
	if out == nil {
		return driver.InvalidValue
	}
	*out = value
	return nil
}
