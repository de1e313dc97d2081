package plugin

import (
	"context"
	"errors"
	"fmt"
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
	finished, killed := make(chan struct{}), make(chan bool, 1)
	go func() { killed <- p.watch(ctx, limits, finished) }()
	err := work(context.WithoutCancel(ctx))
	close(finished)
	switch {
	case !<-killed:
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case errors.As(err, new(*driver.Fault)): // which may also name the kernel
		return err
	}
	return p.Fault()
}

func (p *Process) watch(ctx context.Context, limits Limits, finished <-chan struct{}) (killed bool) {
	type budget struct {
		activity     string
		limit, spent time.Duration
	}
	running, compiling := budget{activity: "running", limit: limits.Run}, budget{activity: "compiling", limit: limits.Compile}
	timeOut := func(message string) bool {
		p.Stop(&driver.Fault{Kind: driver.Timeout, Message: message, Cause: context.DeadlineExceeded})
		return true
	}
	ticker := time.NewTicker(min(clockTick, max(running.limit, time.Millisecond)))
	defer ticker.Stop()
	for last := time.Now(); ; {
		select {
		case <-finished:
			return false
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return timeOut("did not finish in time")
			}
			p.Stop(nil)
			return true
		case <-ticker.C:
		}
		charged := &running
		if phase, _ := p.progress.Phase(); phase == report.Compile {
			charged = &compiling
		}
		now := time.Now()
		if charged.spent, last = charged.spent+now.Sub(last), now; charged.spent >= charged.limit {
			return timeOut(fmt.Sprintf("still %s after %v", charged.activity, charged.limit))
		}
	}
}

// ask makes one RPC within limits. If the process dies, the error says how.
func ask[Request, Reply any](ctx context.Context, p *Process, limits Limits, method wire.Method[Request, Reply], request *Request) (reply *Reply, err error) {
	err = p.Limit(ctx, limits, func(ctx context.Context) (err error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() { // a process that is stuck in a driver keeps its socket open after the kill
			select {
			case <-p.Done():
				cancel()
			case <-ctx.Done():
			}
		}()
		reply, err = method.Send(ctx, p.Conn(), request)
		return p.Explain(context.WithoutCancel(ctx), err)
	})
	return reply, err
}
