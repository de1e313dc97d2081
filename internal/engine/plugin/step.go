package plugin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"syscall"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/device/checked"
	"github.com/hiploader/hiploader/internal/device/ring"
	"github.com/hiploader/hiploader/internal/guest/progress"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
	"github.com/hiploader/hiploader/internal/process/supervise"
	"github.com/hiploader/hiploader/internal/process/wire"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

// A plugin's replies can be far larger than a report should keep.
const (
	maxMessageBytes = 4 << 10
	maxOutputBytes  = 128 << 10
	maxFrames       = 256
	maxQuotes       = 4
)

// Call calls a function of a library. It leaves in step the phase that was reached and the
// device that was used. The result holds what the function returned, if it did, even beside an error.
func (p *Process) Call(ctx context.Context, limits Limits, request *pluginpb.CallRequest, step *report.Step) (*pluginpb.CallResult, error) {
	result, err := runCode(ctx, p, limits, step, report.Call, pluginpb.Call, request)
	if fault, ok := errors.AsType[*driver.Fault](err); ok {
		if message, undefined := supervise.UndefinedSymbol(fault); undefined {
			step.Output, err = fault.Output, errors.New(message)
		}
	}
	if err == nil && p.ringWasWritten() {
		step.Phase, err = report.Call, &driver.Fault{Kind: driver.Protocol, Message: ring.ErrCorrupt.Error()}
	}
	if returned, ok := p.progress.Result(); ok && result == nil {
		result = &pluginpb.CallResult{Returned: returned}
	}
	if result.GetDevice() != nil {
		step.Device = p.info(result.GetDevice())
	}
	return result, err
}

// ringWasWritten looks for pages in the device's shared memory, which a call has no use for.
func (p *Process) ringWasWritten() bool {
	info, err := p.memory.Stat()
	return err == nil && info.Sys().(*syscall.Stat_t).Blocks > 0
}

// RunCheck runs a check of the provider. It leaves in step the phase that was reached.
func (p *Process) RunCheck(ctx context.Context, limits Limits, request *pluginpb.CheckRequest, step *report.Step) (*pluginpb.CheckResult, error) {
	return runCode(ctx, p, limits, step, report.Load, pluginpb.RunCheck, request)
}

// runCode makes an RPC that runs code under test. The phase is first until the plugin reports another.
func runCode[Request, Reply any](ctx context.Context, p *Process, limits Limits, step *report.Step, first report.Phase, method wire.Method[Request, Reply], request *Request) (reply *Reply, err error) {
	step.Phase = first
	if err := p.progress.Clear(); err != nil {
		return reply, err
	}
	reply, err = ask(ctx, p, limits, method, request)
	if fault, ok := errors.AsType[*driver.Fault](err); ok {
		checked.BlameRecordedLaunch(fault, p.progress.LaunchRecord())
	}
	step.Notes = append(step.Notes, p.progress.Notes()...)
	if phase, ok := p.progress.Phase(); ok {
		step.Phase = phase
	}
	return reply, err
}

// HasLaunched reports whether code in the process has launched a kernel in checked mode.
func (p *Process) HasLaunched() bool { return checked.HoldsLaunch(p.progress.LaunchRecord()) }

// Doubt says which verdicts of the last call may be the doing of its checks.
func (p *Process) Doubt() progress.Doubt { return p.progress.Doubt() }

// Annotate adds what the process knows to a step that has its verdict, and bounds the step's size.
func (p *Process) Annotate(step *report.Step) {
	step.PID, step.Protections = p.Pid(), p.Protections()
	// A dead process's last output is in its fault already.
	if printed := p.Output(); printed != step.Output {
		step.Output = printed + step.Output
	}
	message, more, _ := strings.Cut(step.Message, "\n")
	step.Message, step.Output = excerpt.Of(message, maxMessageBytes), excerpt.Of(step.Output+more, maxOutputBytes)
	if step.Fault != nil {
		step.Fault.Frames = slices.Clone(step.Fault.Frames[:min(len(step.Fault.Frames), maxFrames)])
		step.Fault.Source = slices.Clone(step.Fault.Source[:min(len(step.Fault.Source), maxQuotes)])
		for i := range step.Fault.Source {
			line := &step.Fault.Source[i]
			line.File, line.Text = excerpt.Of(line.File, maxMessageBytes), excerpt.Of(line.Text, maxMessageBytes)
		}
	}
	if p.Device != nil {
		step.Notes = append(step.Notes, p.Device.TakeNotes()...)
	}
	if p.Device != nil && step.Status == report.Pass { // the next check is waiting for the process
		step.Phase = ""
		return
	}
	p.noteUnsupported(step)
	if hint := p.Hint(); step.Status != report.Pass {
		step.Hint = cmp.Or(step.Hint, hint)
	} else {
		step.Phase = ""
	}
}

// noteUnsupported names the HIP calls that the device lacked. Code that then went wrong is not to blame.
func (p *Process) noteUnsupported(step *report.Step) {
	calls := p.progress.Unsupported()
	if len(calls) == 0 {
		return
	}
	note := "this device does not support " + strings.Join(calls, ", ")
	switch step.Status {
	case report.Fail, report.Faulted:
		step.Status, step.Message = report.Unavailable, note+"; the result was: "+step.Message
	default:
		step.Message = strings.TrimPrefix(step.Message+"; "+note, "; ")
	}
}
