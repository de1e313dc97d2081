// Package capi implements HIP's C API on top of package hip, for native code
// that is built with our headers. The CPU device gets all of the API from here,
// NVIDIA only the hiprtc and module calls, and AMD none.
//
// Each entry point runs on the thread that called it, and its parameters are
// those of the C declaration. No pointer into the caller's memory is kept,
// except by asynchronous calls, which keep it in HIP too.
package capi

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ebitengine/purego"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// lookupVariable tells hiploader/host/shim.h where to look up entry points. Built
// libraries depend on it, so neither it nor any entry point's parameters may change.
const lookupVariable = "HIPLOADER_RUNTIME"

// C has no deadlines: the host ends a process that takes too long.
var forever = context.Background()

// hipRuntime holds the process's HIP state. Its methods are the entry points.
type hipRuntime struct {
	open   func() (*hip.Device, error)
	opened atomic.Pointer[hip.Device]
	// noteUnsupported is told the name of each call that fails with hipErrorNotSupported.
	noteUnsupported func(call string)

	notes
	errorState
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
	adopted   sync.Map // a library's own kernels: *kernel by function address

	// capturing guards the capture state of streams and events.
	capturing sync.Mutex
	captures  []*capture
}

var installed atomic.Pointer[hipRuntime]

// Install lets libraries that this process loads from now on call HIP. It
// calls open at most once, when one first needs the device. It tells
// noteUnsupported of each call that the device lacks, and note, which may be nil, of failed calls and leaks.
func Install(open func() (*hip.Device, error), noteUnsupported func(call string), note func(driver.Note)) {
	rt := &hipRuntime{open: sync.OnceValues(open), noteUnsupported: noteUnsupported, notes: notes{note: note}, memory: newMemory()}
	installed.Store(rt)
	// Setenv fails only for a malformed name.
	_ = os.Setenv(lookupVariable, fmt.Sprintf("%d %x", os.Getpid(), purego.NewCallback(rt.lookup())))
}

// lookup returns the function that finds an entry point by name. Callbacks are never freed, so each is made once.
func (rt *hipRuntime) lookup() func(name uintptr) uintptr {
	callbacks := sync.OnceValue(func() map[string]func() uintptr {
		callbacks := map[string]func() uintptr{}
		for name, entry := range rt.entryPoints() {
			callbacks[name] = sync.OnceValue(func() uintptr { return rt.callback(name, entry) })
		}
		return callbacks
	})
	unknown := sync.OnceValue(func() uintptr {
		return rt.callback("a call of a later release", func() error { return driver.NotSupported })
	})
	return func(name uintptr) uintptr {
		if callback := callbacks()[dl.GoString(name)]; callback != nil {
			return callback()
		}
		return unknown()
	}
}

// callback makes an entry point callable from C, with its error turned into a hipError_t.
func (rt *hipRuntime) callback(name string, entry any) uintptr {
	function := reflect.ValueOf(entry)
	params := make([]reflect.Type, function.Type().NumIn())
	for i := range params {
		params[i] = function.Type().In(i)
	}
	signature := reflect.FuncOf(params, []reflect.Type{reflect.TypeFor[driver.Code]()}, false)
	return purego.NewCallback(reflect.MakeFunc(signature, func(args []reflect.Value) []reflect.Value {
		return []reflect.Value{reflect.ValueOf(rt.invoke(name, function, args))}
	}).Interface())
}

func (rt *hipRuntime) invoke(name string, function reflect.Value, args []reflect.Value) (code driver.Code) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if r := recover(); r != nil {
			code = rt.record(badAddress(name, r))
		}
	}()
	switch result := function.Call(args)[0].Interface().(type) {
	case plainResult:
		return driver.Code(result)
	case error:
		if errors.Is(result, driver.NotSupported) && !strings.HasPrefix(name, "hiploader") {
			rt.noteUnsupported(name)
		}
		rt.noteFailure(result)
		return rt.record(result)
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

// device opens the device on first use, and always fails once there has been a fault.
func (rt *hipRuntime) device() (*hip.Device, error) {
	if err := rt.stickyError(); err != nil {
		return nil, err
	}
	if dev := rt.opened.Load(); dev != nil {
		return dev, nil
	}
	dev, err := rt.open()
	if err != nil {
		return nil, rt.setSticky(err)
	}
	rt.opened.Store(dev)
	return dev, nil
}

// deviceOf returns the device, or an error if the library was built for another back end.
func (rt *hipRuntime) deviceOf(builtFor hip.Backend) (*hip.Device, error) {
	dev, err := rt.device()
	if err == nil && dev.Info().Backend != builtFor {
		return nil, rt.setSticky(driver.Errorf(driver.NoBinaryForDevice,
			"the library was built for the %s back end, and this is %s: build it again, or choose --backend %[1]s", builtFor, dev.Info().Backend))
	}
	return dev, err
}

func (rt *hipRuntime) cpu() (*hip.Device, error) { return rt.deviceOf(hip.CPU) }

// unsupported is a call that a header declares, and that the device lacks.
func (rt *hipRuntime) unsupported(call uintptr) error {
	rt.noteUnsupported(dl.GoString(call))
	return driver.NotSupported
}

// put stores a result where the caller asked for it.
func put[T any](out *T, value T) error {
	if out == nil {
		return driver.InvalidValue
	}
	*out = value
	return nil
}
