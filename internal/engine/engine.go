// Package engine runs checks. A [Check] goes in at any time, and steps come out.
// The command line and package host only make checks and present steps.
//
// Every check takes the same path:
//
//  1. [Engine.Submit] has its code compiled, on all cores and ahead of the devices.
//  2. A free slot of a device takes it from the back end's queue (device.go).
//  3. It gets a plugin process from that device's pool (pool.go).
//  4. Its code runs there: launch.go for a kernel, call.go for a function of a
//     library, program.go for an executable, provider.go for the checks of a Go plugin.
//  5. The step is judged against what the check expects (check.go). A
//     reference runs before its candidates (reference.go), and timed runs follow a pass (timing.go).
package engine

import (
	"cmp"
	"context"
	"runtime"
	"sync"

	"github.com/hashicorp/go-hclog"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/compile"
)

// Options say how an Engine runs its checks.
type Options struct {
	Config
	// AllDevices spreads checks over every GPU. Otherwise they run on Config.Device.
	AllDevices bool
	// Jobs bounds the checks that run at once, and likewise the compiles. By
	// default it suits the cores and the devices.
	Jobs int
	// CompilerOptions follow each check's own.
	CompilerOptions []string
}

// Engine owns the devices and processes that checks run on. They stay warm until
// Close. It is safe from any goroutine.
type Engine struct {
	options Options
	life    context.Context // ends at Close
	stop    context.CancelFunc

	// Semaphores, each with a place for every job or core.
	compiling, running chan struct{}
	pending            sync.WaitGroup // checks that have been submitted
	workers            sync.WaitGroup // slots, and searches for devices

	compilers compile.Workers
	lastEnded chan struct{} // of the latest check; with one job, the place in compiling guards it

	mu       sync.Mutex
	backends map[driver.Backend]*backendQueue
}

// New returns an Engine. It starts nothing until it is given a check.
func New(options Options) *Engine {
	options.Logger = cmp.Or(options.Logger, hclog.NewNullLogger())
	jobs := cmp.Or(options.Jobs, runtime.GOMAXPROCS(0))
	e := &Engine{options: options, compiling: make(chan struct{}, jobs), running: make(chan struct{}, jobs), backends: map[driver.Backend]*backendQueue{}}
	e.life, e.stop = context.WithCancel(context.Background())
	return e
}

// Submit queues a check, and blocks only while the queue is full. With one job, checks
// run in the order submitted. emit gets each step as it ends, and then done is called. If
// ctx ends, the check is stopped, and its last step has that error.
func (e *Engine) Submit(ctx context.Context, check *Check, emit func(report.Step), done func()) {
	if check.hasTests() {
		e.submitTests(ctx, check, emit, done)
		return
	}
	e.pending.Add(1)
	release := check.HoldReferences()
	t := &task{Check: check, ctx: ctx, engine: e, config: check.configure(e.options.Config), onStep: emit, onDone: func() { release(); done() }}
	t.ended = make(chan struct{})
	queue := e.queueFor(t.config)
	e.compiling <- struct{}{}
	if e.options.Jobs == 1 {
		t.after, e.lastEnded = e.lastEnded, t.ended
	}
	go func() {
		t.prepare(queue.first)
		queue.ready <- t
		<-e.compiling
	}()
}

// Close waits for the submitted checks, and then ends every process.
func (e *Engine) Close() {
	e.pending.Wait()
	e.stop()
	e.workers.Wait()
	var pools sync.WaitGroup
	pools.Go(e.compilers.Close)
	for _, queue := range e.backends {
		for _, d := range queue.devices {
			pools.Go(d.pool.close)
		}
	}
	pools.Wait()
}

// Run runs one check on an engine of its own, and calls emit on the caller's goroutine.
func Run(ctx context.Context, config Config, check *Check, emit func(report.Step)) {
	e := New(Options{Config: config})
	defer e.Close()
	ctx, cancel := context.WithCancel(ctx)
	steps := make(chan report.Step)
	defer func() { // emit may panic, or end a test
		cancel()
		for range steps {
		}
	}()
	e.Submit(ctx, check, func(s report.Step) { steps <- s }, func() { close(steps) })
	for step := range steps {
		emit(step)
	}
}
