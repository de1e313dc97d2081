package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/device/checked"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

// clockTick is how often a step's time is charged to running or to compiling.
const clockTick = 10 * time.Millisecond

// A plugin's replies can be far larger than a report should keep.
const (
	maxMessageBytes = 4 << 10
	maxOutputBytes  = 128 << 10
	maxFrames       = 256
)

// rpc is a method of the plugin's client.
type rpc[Request, Reply any] = func(context.Context, Request, ...grpc.CallOption) (Reply, error)

// runStep makes the RPC that runs a step's code, under config's limits. It gives
// step its time and the phase that was reached, which is first unless the plugin says more.
func runStep[Request, Reply any](ctx context.Context, p *child, config Config, step *report.Step, first report.Phase, method rpc[Request, Reply], request Request) (reply Reply, err error) {
	step.Phase = first
	if err := p.progress.Clear(); err != nil {
		return reply, err
	}
	began := time.Now()
	running, stop := context.WithCancel(ctx)
	defer stop()
	overran := make(chan bool, 1)
	go func() {
		defer stop()
		overran <- p.enforceLimits(running, config)
	}()
	reply, err = method(running, request)
	stop()
	step.Seconds = time.Since(began).Seconds()
	if <-overran {
		err = p.Fault()
	} else {
		err = p.Explain(ctx, err)
	}
	if fault, ok := errors.AsType[*driver.Fault](err); ok {
		checked.BlameRecordedLaunch(fault, p.progress.LaunchRecord())
	}
	if phase, ok := p.progress.Phase(); ok {
		step.Phase = phase
	}
	return reply, err
}

// enforceLimits returns when ctx or the process has ended, and ends the process
// once it has run or compiled for too long.
func (p *child) enforceLimits(ctx context.Context, config Config) (overran bool) {
	type budget struct {
		what         string
		limit, spent time.Duration
	}
	running, compiling := budget{what: "running", limit: config.timeout()}, budget{what: "compiling", limit: config.compileTimeout()}
	last := time.Now()
	ticker := time.NewTicker(min(clockTick, max(running.limit, time.Millisecond)))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return false
		case <-p.Done():
			return false
		case <-ticker.C:
		}
		charged := &running
		if phase, _ := p.progress.Phase(); phase == report.Compile {
			charged = &compiling
		}
		now := time.Now()
		charged.spent, last = charged.spent+now.Sub(last), now
		if charged.spent >= charged.limit {
			p.Stop(&driver.Fault{Kind: driver.Timeout, Message: fmt.Sprintf("still %s after %v", charged.what, charged.limit), Cause: context.DeadlineExceeded})
			return true
		}
	}
}

// conclude adds what the process knows to a step that has its verdict.
func (p *child) conclude(step *report.Step) {
	step.PID, step.Protections = p.Pid(), p.Protections()
	// A dead process's last output is in its fault already.
	if printed := p.Output(); printed != step.Output {
		step.Output = printed + step.Output
	}
	message, more, _ := strings.Cut(step.Message, "\n")
	step.Message, step.Output = excerpt.Of(message, maxMessageBytes), excerpt.Of(step.Output+more, maxOutputBytes)
	if step.Fault != nil {
		step.Fault.Frames = slices.Clone(step.Fault.Frames[:min(len(step.Fault.Frames), maxFrames)])
	}
	if hint := p.Hint(); step.Status != report.Pass {
		step.Hint = cmp.Or(step.Hint, hint)
	} else {
		step.Phase = ""
	}
}
