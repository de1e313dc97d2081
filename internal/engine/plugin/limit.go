package plugin

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/process/wire"
)

// clockTick is how often the time is charged to running or to compiling.
const clockTick = 10 * time.Millisecond

// Limits bound one request. Code in a plugin can compile at run time, and that time counts apart.
type Limits struct{ Run, Compile time.Duration }

// Limit runs work, which waits for the process. If a limit passes or ctx ends first,
// it kills the process, since nothing else stops native code or a kernel.
func (p *Process) Limit(ctx context.Context, limits Limits, work func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	w := &watchdog{process: p, last: time.Now()}
	w.running, w.compiling = budget{activity: "running", limit: limits.Run}, budget{activity: "compiling", limit: limits.Compile}
	w.mu.Lock()
	w.timer = time.AfterFunc(w.period(), w.tick)
	w.mu.Unlock()
	defer context.AfterFunc(ctx, func() { w.interrupt(ctx.Err()) })()

	err := work(context.WithoutCancel(ctx))
	switch {
	case !w.finish():
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case errors.As(err, new(*driver.Fault)): // which may also name the kernel
		return err
	}
	return p.Fault()
}

// watchdog times one request. It uses no goroutine, since a small check makes several requests in half a millisecond.
type watchdog struct {
	process *Process

	mu                 sync.Mutex
	timer              *time.Timer
	last               time.Time
	running, compiling budget
	finished, killed   bool
}

type budget struct {
	activity     string
	limit, spent time.Duration
}

// period is long where nothing can be compiling, since setting a timer that is due soon wakes another thread.
func (w *watchdog) period() time.Duration {
	if w.process.Device != nil {
		return w.running.limit
	}
	return min(clockTick, max(w.running.limit, time.Millisecond))
}

func (w *watchdog) tick() {
	w.mu.Lock()
	defer w.mu.Unlock()
	charged := &w.running
	if phase, _ := w.process.progress.Phase(); phase == report.Compile {
		charged = &w.compiling
	}
	now := time.Now()
	if charged.spent, w.last = charged.spent+now.Sub(w.last), now; charged.spent >= charged.limit {
		w.kill(timeout(fmt.Sprintf("still %s after %v", charged.activity, charged.limit)))
	} else if !w.finished {
		w.timer.Reset(w.period())
	}
}

func (w *watchdog) interrupt(cause error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if errors.Is(cause, context.DeadlineExceeded) {
		w.kill(timeout("did not finish in time"))
	} else {
		w.kill(nil)
	}
}

func (w *watchdog) kill(cause *driver.Fault) {
	if !w.finished {
		w.killed = true
		w.process.Stop(cause)
	}
}

func (w *watchdog) finish() (killed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer.Stop()
	w.finished = true
	return w.killed
}

func timeout(message string) *driver.Fault {
	return &driver.Fault{Kind: driver.Timeout, Message: message, Cause: context.DeadlineExceeded}
}

// ask makes one RPC within limits. If the process dies, the error says how.
func ask[Request, Reply any](ctx context.Context, p *Process, limits Limits, method wire.Method[Request, Reply], request *Request) (reply *Reply, err error) {
	err = p.Limit(ctx, limits, func(ctx context.Context) (err error) {
		reply, err = send(ctx, p, method, request)
		return err
	})
	return reply, err
}

// send is ask without a limit.
func send[Request, Reply any](ctx context.Context, p *Process, method wire.Method[Request, Reply], request *Request) (*Reply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() { // a process that is stuck in a driver keeps its socket open after the kill
		select {
		case <-p.Done():
			cancel()
		case <-ctx.Done():
		}
	}()
	reply, err := method.Send(ctx, p.Conn(), request)
	return reply, p.Explain(context.WithoutCancel(ctx), err)
}
