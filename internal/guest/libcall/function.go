package libcall

import (
	"cmp"
	"context"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/guest/capi"
	"github.com/hiploader/hiploader/internal/guest/progress"
)

// Function is a function of a loaded library, which can be called many times with data. All of the
// library's code runs on one thread. After an error or Close, the process has no further use.
type Function struct {
	// Params is nil if the library does not record them.
	Params         []codeobject.Param
	ReturnsInteger bool

	call    *call
	address uintptr
	work    chan func()
	buffers
}

// Open loads the library and finds the function. onGPU says that the process's device is not the CPU.
func Open(request Request, announce *progress.Writer, onGPU bool) (*Function, error) {
	c, err := newCall(context.Background(), request, announce)
	if err != nil {
		return nil, err
	}
	f := &Function{call: c, work: make(chan func()), buffers: buffers{onGPU: onGPU}}
	c.withData = true
	defaultSignals()
	c.startThread(func() {
		for work := range f.work {
			work()
		}
	})
	_, err = f.onThread(func() (_ Result, err error) {
		if f.address, err = c.load(); err == nil {
			c.catchMissingReturn(frameCaller)
		}
		return Result{}, err
	})
	if err != nil {
		return nil, err
	}
	if c.declared.hasParams {
		f.Params = append([]codeobject.Param{}, c.declared.params...)
	}
	f.ReturnsInteger = c.declared.kind == signedResult || c.declared.kind == unsignedResult || c.declared.kind == boolResult
	return f, nil
}

func (f *Function) onThread(work func() (Result, error)) (Result, error) {
	f.work <- func() {
		result, err := work()
		f.call.done <- outcome{result, err}
	}
	return f.call.await()
}

// Call calls the function, and waits for all its work on every stream. elapsed covers just those two.
func (f *Function) Call(args []Word, needsResult bool) (result Result, elapsed time.Duration, err error) {
	c, frame := f.call, newFrame(f.address, args)
	result, err = f.onThread(func() (Result, error) {
		c.NeedsResult = needsResult
		c.progress.Enter(driver.CallPhase)
		wait, err := capi.Waiter()
		if err := cmp.Or(err, f.copyToHost(c.ctx)); err != nil {
			return Result{}, err
		}
		began := time.Now()
		register, _, _ := purego.SyscallN(callUnlessForked, uintptr(unsafe.Pointer(frame)), 0, 0, callWithFrame)
		wait()
		elapsed = time.Since(began)
		// A kernel's fault fails the copies too, but is better told by what follows.
		copyErr := cmp.Or(f.takeSnapshots(c.ctx), f.copyToDevice(c.ctx))

		if err := c.checkAftermath(c.library); err != nil {
			return Result{}, err
		}
		if err := f.verify(c.ctx, c.Symbol, args); err != nil {
			return Result{}, err
		}
		return c.resultIn(register), copyErr
	})
	return result, elapsed, err
}

// Close unloads the library, and runs its destructors and exit handlers.
func (f *Function) Close() (Result, error) {
	f.work <- func() { f.call.end(Result{Value: new("")}, f.call.close) }
	return f.call.await()
}
