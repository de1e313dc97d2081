// Package libcall loads a library into the plugin process, calls one function
// and unloads it, so that constructors and destructors are part of the test.
package libcall

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"

	"github.com/ebitengine/purego"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/ring"
	"github.com/hiploader/hiploader/internal/guest"
	"github.com/hiploader/hiploader/internal/guest/capi"
	"github.com/hiploader/hiploader/internal/guest/progress"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/sys/procfs"
)

// Request names the function to call.
type Request struct {
	Path   string // absolute
	Symbol string
	// Argv is set only for a main function, whose exit(N) counts as returning N.
	Argv []string
	// Lazy binds functions at their first call.
	Lazy bool
	// Last says that the process has no further use, so all its exit handlers can run.
	Last bool
}

// Result is how a call ended.
type Result struct {
	Returned int32
	// Unloaded is false if the library stayed mapped. Its destructors have run
	// all the same, so it must not be called again.
	Unloaded bool
}

type outcome struct {
	Result
	err error
}

// call is a Request in progress.
type call struct {
	Request
	ctx      context.Context
	progress *progress.Writer
	libc     *libc

	library        *dl.Library
	finalizers     []uintptr
	earlierThreads []int

	ended atomic.Bool // by returning or by exit, whichever came first
	done  chan outcome
}

// Run makes the call. After an error, the phase last announced is the one that failed.
func Run(ctx context.Context, request Request, announce *progress.Writer) (Result, error) {
	libc, err := openLibc()
	if err != nil {
		return Result{}, err
	}
	c := &call{Request: request, ctx: ctx, progress: announce, libc: libc, done: make(chan outcome, 1)}
	// A main that calls exit never gives its thread back, so it gets one of its own.
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		function, err := c.open()
		if err != nil {
			c.done <- outcome{err: err}
			return
		}
		c.end(c.invoke(function), c.close)
	}()
	ended := <-c.done
	libc.flush()
	return ended.Result, ended.err
}

func (c *call) open() (function uintptr, err error) {
	c.progress.Enter(driver.DlopenPhase)
	if err := checkFile(c.Path); err != nil {
		return 0, err
	}
	binding := dl.Now
	if c.Lazy {
		binding = dl.Lazy
	}
	inUse := dl.IsLoaded(c.Path)
	c.earlierThreads = procfs.Threads(os.Getpid())
	if c.library, err = dl.Open(c.Path, binding); err != nil {
		return 0, err
	}
	guest.ExitIfDisconnected()
	object := c.library.LinkMap()
	if !inUse {
		c.finalizers = finalizersOf(object)
	}

	c.progress.Enter(driver.DlsymPhase)
	if function, err = c.library.Symbol(c.Symbol); err != nil {
		return 0, fmt.Errorf("%w%s", err, suggestSymbol(c.Path, c.Symbol))
	}
	switch owner, isData := c.libc.definition(function); {
	case owner != object:
		return 0, fmt.Errorf("%s does not define the function %s: only %s does", c.Path, c.Symbol, describe(owner))
	case isData:
		return 0, fmt.Errorf("%s in %s is a variable, not a function", c.Symbol, c.Path)
	}
	return function, nil
}

func (c *call) invoke(function uintptr) int32 {
	c.progress.Enter(driver.CallPhase)
	var argc, argv, envp uintptr
	if c.Argv != nil {
		argc, argv, envp = c.libc.mainArguments(c.Argv)
		// Other threads may still be running the library's code, so it stays mapped.
		c.libc.divertExit(func(status int32) bool { return c.end(status, c.finalize) })
	}
	returned, _, _ := purego.SyscallN(callUnlessForked, argc, argv, envp, function)
	return int32(returned)
}

// end runs on the thread that ended the call, as GPU runtimes keep their last
// error by thread. It returns false if the call had already ended.
func (c *call) end(returned int32, release func() (unloaded bool, err error)) bool {
	if c.ended.Swap(true) {
		return false
	}
	c.libc.flush()
	c.progress.Return(returned)
	guest.ExitIfDisconnected()
	ended := outcome{Result: Result{Returned: returned}, err: capi.Synchronize(c.ctx, c.library)}
	if ended.err == nil && c.progress.Overwritten() {
		ended.err = &driver.Fault{Kind: driver.Protocol, Message: ring.ErrCorrupt.Error()}
	}
	if ended.err == nil {
		c.progress.Enter(driver.DlclosePhase)
		ended.Unloaded, ended.err = release()
		// Destructors can launch kernels too.
		ended.err = errors.Join(ended.err, capi.Synchronize(c.ctx, nil))
	}
	c.done <- ended
	return true
}

func (c *call) close() (unloaded bool, err error) {
	// A library stays mapped for as long as a thread holds its thread_local objects.
	c.libc.destroyThreadLocals()
	if c.Argv != nil && len(c.leftThreads()) > 0 {
		return c.finalize() // a program may return from main while its threads run
	}
	// GNU OpenMP's idle threads spin in its code, so unmapping that is a race that
	// any sound user of it can lose. The error says only that it is not loaded.
	_, _ = dl.Hold("libgomp.so.1")
	if err := c.library.Close(); err != nil {
		return false, err
	}
	if unloaded = !dl.IsLoaded(c.Path); unloaded {
		c.finalizers = nil
		c.wakeThreads()
	}
	_, err = c.finalize()
	return unloaded, err
}

// finalize runs the destructors that dlclose did not. Ending the process would
// not do: a Go program does not start in libc, so exit skips .fini_array.
func (c *call) finalize() (unloaded bool, err error) {
	for _, finalizer := range c.finalizers {
		purego.SyscallN(finalizer)
	}
	if c.Last {
		c.libc.runExitHandlers()
	}
	return false, nil
}
