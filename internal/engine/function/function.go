// Package function calls a host function of a library with data, as package launch launches a kernel.
//
// The buffers are allocated in the plugin, by the runtime that the library itself uses, so they get the same memory
// checks as the library's own. The host fills and reads them through a device of its own in that process.
package function

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/device/hooks"
	"github.com/hiploader/hiploader/internal/engine/plugin"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
)

// Loaded is a function in a plugin process. Call Open, then Prepare, then Run or Time as often as wanted, and last Close.
type Loaded struct {
	// Declared lists the parameters. It is nil if the library does not record them.
	Declared []codeobject.Param
	// ReturnsInteger says that the function is known to return an integer or a bool.
	ReturnsInteger bool
	// Judge, if set, is given the result of each call, which ends with the error that it returns.
	Judge func(*pluginpb.CallResult) error
	// NeedsResult makes it an error if the function reaches its end without returning a value.
	NeedsResult bool
	// Device reaches the buffers, once Prepare has returned.
	Device *hip.Device

	process *plugin.Process
	limits  plugin.Limits
	name    string
	kernel  *hip.Kernel // is never launched, and only checks arguments
	buffers map[int]buffer
}

// buffer is an argument, at the address that the function is given.
type buffer struct {
	address uint64
	bytes   int
	host    bool
}

// Open loads the library in p. It leaves in step the phase that was reached.
func Open(ctx context.Context, p *plugin.Process, limits plugin.Limits, request *pluginpb.CallRequest, step *report.Step) (*Loaded, error) {
	found, err := p.OpenFunction(ctx, limits, request, step)
	if err != nil {
		return nil, err
	}
	f := &Loaded{process: p, limits: limits, name: request.GetSymbol(), ReturnsInteger: found.GetReturnsInteger(), buffers: map[int]buffer{}}
	if params := found.GetParams(); len(params) > 0 && json.Unmarshal(params, &f.Declared) != nil {
		return nil, &driver.Fault{Kind: driver.Protocol, Message: "the plugin sent a malformed signature"}
	}
	return f, nil
}

// Prepare settles the parameters and opens the device. given has the types that the arguments state.
func (f *Loaded) Prepare(ctx context.Context, given []codeobject.Param, step *report.Step) error {
	params, err := settle(f.Declared, given)
	if err != nil {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	if f.Device, err = f.process.Attach(ctx, step); err != nil {
		return err
	}
	f.kernel = hooks.Adopt(f.Device, 0, codeobject.Kernel{Label: f.name, Params: params}).(*hip.Kernel)
	return nil
}

// Name is the function's name as the user gave it.
func (f *Loaded) Name() string { return f.name }

// Params describes the parameters.
func (f *Loaded) Params() []codeobject.Param { return f.kernel.Params() }

// Limit runs one request to the function or its device within the check's time limit.
func (f *Loaded) Limit(ctx context.Context, work func(context.Context) error) error {
	return f.process.Limit(ctx, f.limits, work)
}

// Allocate makes the buffer of the argument at a position. It must not be freed.
// With snapshot set, result holds what memory did at the very end of the latest call. Otherwise it is nil.
func (f *Loaded) Allocate(ctx context.Context, position, bytes int, host, snapshot bool) (memory, result *hip.Buffer[byte], err error) {
	made, err := f.process.NewBuffer(ctx, &pluginpb.BufferRequest{Bytes: int64(bytes), Host: host, Snapshot: snapshot})
	if err != nil {
		return nil, nil, err
	}
	if made.GetSnapshot() != 0 {
		result = hooks.Borrow(f.Device, driver.Ptr(made.GetSnapshot()), bytes).(*hip.Buffer[byte])
	}
	f.buffers[position] = buffer{made.GetAddress(), bytes, host}
	return hooks.Borrow(f.Device, driver.Ptr(made.GetOnDevice()), bytes).(*hip.Buffer[byte]), result, nil
}

// Run calls the function once, and returns when all its work is done. Call it within Limit.
func (f *Loaded) Run(ctx context.Context, values []any) error {
	_, err := f.Time(ctx, values)
	return err
}

// Time is Run, and also returns the time from the start of the call until every stream was idle.
// Work that is queued on Device finishes first.
func (f *Loaded) Time(ctx context.Context, values []any) (time.Duration, error) {
	packed, err := hooks.Pack(f.kernel, values)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", f.name, err)
	}
	call := &pluginpb.Invocation{Args: words(f.Params(), packed), NeedsResult: f.NeedsResult}
	for position, buffer := range f.buffers {
		call.Args[position].Bits = buffer.address
	}
	if err := f.Device.Wait(ctx); err != nil {
		return 0, err
	}
	result, err := f.process.Invoke(ctx, call)
	if fault, ok := errors.AsType[*driver.Fault](err); ok {
		f.blameOverrun(fault)
	}
	if err == nil && f.Judge != nil {
		err = f.Judge(result)
	}
	return time.Duration(result.GetNanoseconds()), err
}

// blameOverrun names the argument whose guard page the function's own code has run into.
func (f *Loaded) blameOverrun(fault *driver.Fault) {
	if fault.Kind != driver.Crash || fault.Signal != "SIGSEGV" || fault.Address == nil {
		return
	}
	for position, buffer := range f.buffers {
		if offset := int64(*fault.Address - buffer.address); offset >= int64(buffer.bytes) && offset < int64(buffer.bytes+os.Getpagesize()/2) {
			fault.Kind = driver.OutOfBounds
			fault.Message = fmt.Sprintf("%s: access past the end of argument %d, at offset %d of its %d bytes", f.name, position+1, offset, buffer.bytes)
		} else if !buffer.host && offset >= 0 && offset < int64(buffer.bytes) {
			fault.Message = fmt.Sprintf("%s: host code used argument %d, which is device memory (add ,host for ordinary memory): %s", f.name, position+1, fault.Message)
		}
	}
}

// Close unloads the library, which runs its destructors. It reports whether the library is gone.
func (f *Loaded) Close(ctx context.Context) (unloaded bool, err error) {
	result, err := f.process.CloseFunction(ctx, f.limits)
	return result.GetUnloaded(), err
}
