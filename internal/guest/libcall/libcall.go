// Package libcall loads a library into the plugin process, calls one function
// and unloads it, so that constructors and destructors are part of the test.
// [Run] does all that at once, and [Open] is for a function that is given data.
// Signals, exit and pthread_exit work for the library as they do in a C program.
package libcall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/ring"
	"github.com/hiploader/hiploader/internal/guest"
	"github.com/hiploader/hiploader/internal/guest/capi"
	"github.com/hiploader/hiploader/internal/guest/interpose"
	"github.com/hiploader/hiploader/internal/guest/progress"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// Request names the function to call.
type Request struct {
	Path   string // absolute
	Symbol string
	// Argv is set only for a main function, whose exit(N) or _exit(N) counts as returning N.
	Argv []string
	// Lazy binds functions at their first call.
	Lazy bool
	// Last says that the process has no further use, so all its exit handlers can run.
	Last bool
	// NeedsResult makes it an error if the function is known to give no integer.
	NeedsResult bool
}

// Result is how a call ended.
type Result struct {
	// Returned is the result if that is an int.
	Returned int32
	// Value is the result as the function's declared type has it: a decimal integer,
	// "true" or "false", or "" for none of these. It is nil if the type is unknown.
	Value *string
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
	flood    *guest.FloodWatch
	withData bool // it belongs to a Function

	thread         int // that makes the call
	earlierThreads []int

	library    *dl.Library
	finalizers []uintptr
	symbol     string // as the library exports it
	declared   declaration

	inMain       atomic.Bool
	exitedAtOnce atomic.Bool           // by _exit or its like
	fellOff      atomic.Pointer[error] // a function reached its end without a return
	ender        atomic.Int64          // the thread that ended the call, by returning or by exit
	afterExit    atomic.Pointer[func(status int32)]
	done         chan outcome
}

// latest is for callbacks that are made once, as a process can make only so many.
var latest atomic.Pointer[call]

// pollInterval is how often a running call is checked for a flood of output and for pthread_exit.
const pollInterval = 10 * time.Millisecond

// surviveAdvice ends each error about a result that cannot be judged.
const surviveAdvice = "make it return an int, or use --returns void to ask only that it survive"

// Run makes the call. After an error, the phase last announced is the one that failed.
func Run(ctx context.Context, request Request, announce *progress.Writer) (Result, error) {
	c, err := newCall(ctx, request, announce)
	if err != nil {
		return Result{}, err
	}
	if restore := defaultSignals(); !c.Last {
		defer restore()
	}
	defer c.flood.Close()
	c.startThread(c.run)
	return c.await()
}

func newCall(ctx context.Context, request Request, announce *progress.Writer) (*call, error) {
	libc, err := openLibc()
	if err != nil {
		return nil, err
	}
	c := &call{Request: request, ctx: ctx, progress: announce, libc: libc, flood: guest.WatchFlood(), done: make(chan outcome, 1)}
	latest.Store(c)
	keepFaultHandlersFromChildren()
	return c, nil
}

// await returns the next outcome of the calling thread.
func (c *call) await() (Result, error) {
	defer func() {
		if !c.exitedAtOnce.Load() {
			c.libc.flush()
		}
	}()
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for awaited := c.thread; ; {
		select {
		case ended := <-c.done:
			return ended.Result, ended.err
		case err := <-interpose.Stopped():
			return Result{}, err
		case <-poll.C:
		}
		c.flood.Check()
		ender := int(c.ender.Load())
		awaited = cmp.Or(ender, awaited)
		if awaited == 0 || isAlive(awaited) {
			continue
		}
		if !c.inMain.Load() || ender != 0 {
			return Result{}, &driver.Fault{Kind: driver.Exit, Message: "ended its thread, as pthread_exit does, instead of returning"}
		}
		// After pthread_exit in main, a program exits with 0 once its last thread has ended.
		awaited = 0
		if own, _ := c.threads(); len(own) > 0 {
			awaited = own[0]
		} else {
			go func() {
				runtime.LockOSThread()
				setMask(0)
				c.libc.exit(0)
			}()
		}
	}
}

func (c *call) run() {
	function, err := c.load()
	if err != nil {
		c.done <- outcome{err: err}
		return
	}
	c.catchMissingReturn(callUnlessForked)
	c.end(c.invoke(function), c.close)
}

// load readies this thread for the library, opens that and finds the function.
func (c *call) load() (function uintptr, err error) {
	c.libc.noteStack()
	if c.Last { // it is registered before the library's handlers, and so runs after them
		c.libc.divertExit(func(status int32) bool {
			finish := c.afterExit.Swap(nil)
			if finish != nil {
				(*finish)(status)
			}
			return finish != nil
		})
	}
	if c.Argv != nil {
		c.libc.atQuickExit(quickExitUnlessForked)
	}
	if function, err = c.open(); err == nil && usesSignals(c.library.LinkMap()) {
		c.maskGoThreads()
	}
	return function, err
}

func (c *call) open() (function uintptr, err error) {
	c.progress.Enter(driver.DlopenPhase)
	hasDebugInfo, err := checkFile(c.Path)
	if err != nil {
		return 0, err
	}
	binding := dl.Now
	if c.Lazy {
		binding = dl.Lazy
	}
	interpose.Start(c.Path)
	earlier := dl.Loaded()
	if c.library, err = dl.Open(c.Path, binding); err != nil {
		return 0, err
	}
	guest.ExitIfDisconnected()
	object := c.library.LinkMap()
	if _, inUse := earlier[object.Base]; !inUse {
		c.finalizers = finalizersOf(object)
	}

	c.progress.Enter(driver.DlsymPhase)
	if function, err = c.findSymbol(); err != nil {
		return 0, err
	}
	switch owner, isData := c.libc.definition(function); {
	case owner != object:
		return 0, fmt.Errorf("%s does not define the function %s: only %s does", c.Path, c.Symbol, describe(owner))
	case isData:
		return 0, fmt.Errorf("%s in %s is a variable, not a function", c.Symbol, c.Path)
	}
	if hasDebugInfo { // under the sandbox, opening a file is slow
		c.declared = declarationOf(c.Path, c.symbol, uint64(function-object.Base))
	}
	if !c.declared.hasParams {
		c.declared.params, c.declared.hasParams = codeobject.Signature(c.symbol)
	}
	switch params := c.declared.params; {
	case len(params) > 0 && c.Argv == nil && !c.withData:
		return 0, fmt.Errorf("%s: expected %d arguments (%s), given 0; pass each with --arg", c.Symbol, len(params), codeobject.SpellParams(params))
	case c.declared.kind == structResult:
		return 0, fmt.Errorf("%s returns %s, so it cannot be called: call a function that returns an int, or void with --returns void", c.Symbol, c.declared.name)
	case c.declared.kind == otherResult && c.NeedsResult:
		return 0, fmt.Errorf("%s returns %s, which cannot be judged: %s", c.Symbol, c.declared.name, surviveAdvice)
	}
	return function, nil
}

func (c *call) invoke(function uintptr) Result {
	c.progress.Enter(driver.CallPhase)
	var argc, argv, envp uintptr
	if c.Argv != nil {
		argc, argv, envp = c.libc.mainArguments(c.Argv)
		// Other threads may still be running the library's code, so it stays mapped.
		c.libc.divertExit(func(status int32) bool { return c.end(Result{Returned: status}, c.finalize) })
		c.divertImmediateExit()
		c.inMain.Store(true)
	}
	register, _, _ := purego.SyscallN(callUnlessForked, argc, argv, envp, function)
	return c.resultIn(register)
}

func (c *call) resultIn(register uintptr) Result {
	if c.fellOff.Load() != nil {
		return Result{Value: new("")}
	}
	return Result{Returned: int32(register), Value: c.declared.read(uint64(register))}
}

// end runs on the thread that ended the call, as GPU runtimes keep their last
// error by thread. It returns false if the call had already ended.
func (c *call) end(result Result, release func() (unloaded bool, err error)) bool {
	if !c.ender.CompareAndSwap(0, int64(unix.Gettid())) {
		return false
	}
	c.libc.flush()
	c.announce(result)
	err := c.checkAftermath(c.library)
	if fellOff := c.fellOff.Load(); err == nil && c.NeedsResult && fellOff != nil {
		err = *fellOff
	}
	if err != nil {
		c.done <- outcome{result, err}
		return true
	}

	c.progress.Enter(driver.DlclosePhase)
	release = sync.OnceValues(release)
	finish := func(status int32) {
		if status != result.Returned && c.Argv != nil { // an exit handler called exit again
			result = Result{Returned: status}
		}
		result.Unloaded, err = release()
		if c.Last {
			allowLeakCheck()
			c.libc.runOlderExitHandlers()
		}
		// Destructors can launch kernels too.
		err = errors.Join(err, c.synchronize(nil))
		capi.NoteLeaks()
		c.done <- outcome{result, err}
	}
	if !c.Last {
		finish(result.Returned)
		return true
	}
	// A program's exit handlers run while it is still loaded, and a library's afterwards.
	if c.Argv == nil {
		_, _ = release() // finish takes its results
	}
	c.afterExit.Store(&finish)
	c.libc.exit(result.Returned)
	return true
}

// checkAftermath looks for the faults that code can leave behind as it ends.
func (c *call) checkAftermath(library *dl.Library) error {
	guest.ExitIfDisconnected()
	err := c.synchronize(library)
	if err == nil && c.progress.Overwritten() {
		return &driver.Fault{Kind: driver.Protocol, Message: ring.ErrCorrupt.Error()}
	}
	return err
}

// synchronize asks the checks first, as they can name the kernel.
func (c *call) synchronize(library *dl.Library) error {
	if err := interpose.Verify(); err != nil {
		return err
	}
	return capi.Synchronize(c.ctx, library)
}

// announce lets the host report a result that is an int or a bool, even if a destructor crashes.
func (c *call) announce(result Result) {
	if result.Value == nil || *result.Value == strconv.Itoa(int(result.Returned)) {
		c.progress.Return(result.Returned)
	} else if c.declared.kind == boolResult && *result.Value != "" {
		c.progress.Return(result.Returned & 1)
	}
}

func (c *call) close() (unloaded bool, err error) {
	// A library stays mapped for as long as a thread holds its thread_local objects.
	c.libc.destroyThreadLocals()
	// A program may return from main while its threads run, and a leak check
	// needs the library's variables and symbols.
	if c.Argv != nil && len(c.leftThreads()) > 0 || checksLeaks() {
		return c.finalize()
	}
	// GNU OpenMP's idle threads spin in its code, so unmapping that is a race that
	// any sound user of it can lose. The error says only that it is not loaded.
	_, _ = dl.Hold("libgomp.so.1")
	base, path := c.library.LinkMap().Base, c.library.LinkMap().Path()
	if err := c.library.Close(); err != nil {
		return false, err
	}
	if unloaded = dl.Loaded()[base] != path; unloaded {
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
	return false, nil
}
