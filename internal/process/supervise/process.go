package supervise

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/process/crash"
	"github.com/hiploader/hiploader/internal/process/reaper"
	"github.com/hiploader/hiploader/internal/process/sandbox"
	"github.com/hiploader/hiploader/internal/process/sanitizer"
	"github.com/hiploader/hiploader/internal/process/wire"
)

const (
	// deathGrace is how long a plugin whose connection broke has to end by itself.
	deathGrace = 250 * time.Millisecond

	// inspectLimit bounds the reaper's reading of stacks and debug information.
	inspectLimit = 5 * time.Second

	// closeGrace is enough for an ordinary process to be gone, but not for one
	// that holds a GPU, which is cleaned up in the background.
	closeGrace = 20 * time.Millisecond
)

// Process is a running plugin. Its methods are safe from any goroutine.
type Process struct {
	child    *reaper.Child
	runner   *pluginRunner
	client   *plugin.Client
	conn     *grpc.ClientConn
	output   *pipe
	refusals *pipe

	started chan struct{} // Start has connected, or failed to
	done    chan struct{} // fault is set
	gone    chan struct{} // nothing is left of the process

	mu         sync.Mutex
	cause      *driver.Fault
	fault      *driver.Fault
	lastOutput string // the fault's output, until Output takes it
}

// Conn is the connection to the plugin. Pass its errors through Explain.
func (p *Process) Conn() *grpc.ClientConn { return p.conn }

// Pid is the plugin's process id.
func (p *Process) Pid() int { return p.child.Pid }

// Protections names the parts of the sandbox that are in force.
func (p *Process) Protections() []string { return p.child.Protections }

// Done is closed when the plugin has ended or has been killed.
func (p *Process) Done() <-chan struct{} { return p.done }

// Fault blocks until Done, and says why the plugin ended. Its Output is what
// had not been taken by then.
func (p *Process) Fault() *driver.Fault {
	<-p.done
	fault := *p.fault
	return &fault
}

// Output takes what the plugin has printed since the last call.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fault == nil {
		return crash.WithoutGoDumps(p.output.take())
	}
	text := p.lastOutput
	p.lastOutput = ""
	return text
}

// Hint says what the sandbox has refused since the last call, and how to allow
// it. It is empty if there was nothing.
func (p *Process) Hint() string { return sandbox.Hint(p.refusals.take()) }

// Stop kills the plugin without waiting. Unless it had already ended, cause
// becomes its fault. A timeout gains the frames where the plugin was stuck.
func (p *Process) Stop(cause *driver.Fault) {
	if cause == nil {
		cause = &driver.Fault{Kind: driver.Exit, Message: "the plugin was closed"}
	}
	p.mu.Lock()
	first := p.cause == nil && p.fault == nil
	if first {
		p.cause = cause
	}
	p.mu.Unlock()
	switch {
	case !first:
	case cause.Kind == driver.Timeout || cause.Kind == driver.Protocol:
		p.child.Inspect()
		limit := time.AfterFunc(inspectLimit, p.killWithCause)
		go func() {
			<-p.done
			limit.Stop()
		}()
	default:
		p.killWithCause()
	}
}

func (p *Process) killWithCause() {
	p.setFault(func(output string) *driver.Fault {
		fault := *p.cause
		fault.Output = output + fault.Output
		return &fault
	})
	p.child.Kill()
}

// setFault records why the plugin ended. Only its first call counts.
func (p *Process) setFault(explain func(output string) *driver.Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fault == nil {
		p.fault = explain(p.output.take())
		p.lastOutput = p.fault.Output
		close(p.done)
	}
}

func (p *Process) awaitEnd() {
	end, err := p.child.AwaitEnd()
	if end.Status.ExitStatus() == sanitizer.ExitStatus {
		p.refusals.take() // they are its symbolizer's, and did not cause the report
	}
	p.setFault(func(output string) *driver.Fault {
		switch {
		case err != nil:
			return &driver.Fault{Kind: driver.Crash, Message: driver.ErrSupervisorDied.Error(), Output: output, Cause: driver.ErrSupervisorDied}
		case end.Exceeded != nil:
			return end.Explain(end.Exceeded, output)
		}
		return end.Explain(p.cause, output)
	})
	<-p.started
	p.release()
}

// release frees the host's resources as soon as the plugin ends, without waiting for Close.
func (p *Process) release() {
	if p.conn != nil {
		p.conn.Close() // ends calls in flight, also if a child of the plugin holds the socket
	}
	p.child.Release()
	p.output.close()
	p.refusals.close()
	p.runner.close()
	close(p.gone)
	if p.conn != nil {
		p.client.Kill() // cannot block, with the process dead and the connection closed
	}
}

// Explain turns the error of a call to the plugin into its real cause. A
// deadline kills the plugin; a cancelled call leaves it running.
func (p *Process) Explain(ctx context.Context, err error) error {
	code := status.Code(err)
	switch _, isStatus := status.FromError(err); {
	case err == nil || wire.Answered(err) && ctx.Err() == nil:
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case ctx.Err() != nil || isStatus && expired(ctx):
		p.Stop(&driver.Fault{Kind: driver.Timeout, Message: "did not finish in time", Cause: context.DeadlineExceeded})
	case code == codes.ResourceExhausted || code == codes.Unimplemented:
		return err // a message too large, or a call that the plugin lacks
	default:
		p.awaitOwnEnd("broke its connection to the host")
	}
	return p.Fault()
}

// expired reads the clock, since gRPC can notice a deadline before the context does.
func expired(ctx context.Context) bool {
	deadline, bounded := ctx.Deadline()
	return bounded && !time.Now().Before(deadline)
}

// awaitOwnEnd gives the plugin a moment to end by itself, and then kills it for this reason.
func (p *Process) awaitOwnEnd(reason string) {
	select {
	case <-p.done:
	case <-time.After(deathGrace):
		p.Stop(&driver.Fault{Kind: driver.Protocol, Message: reason})
	}
}

// Close kills the plugin. It may be called again.
func (p *Process) Close() error {
	p.mu.Lock()
	healthy := p.cause == nil && p.fault == nil
	p.mu.Unlock()
	if healthy {
		p.Stop(nil)
		select {
		case <-p.gone:
		case <-time.After(closeGrace):
		}
	}
	return nil
}
