package plugin

import (
	"context"
	"errors"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/device/checked"
	"github.com/hiploader/hiploader/internal/device/remote"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
)

// OpenFunction loads a library, and finds the function that is to be given data. It leaves in step the phase that was reached.
func (p *Process) OpenFunction(ctx context.Context, limits Limits, request *pluginpb.CallRequest, step *report.Step) (*pluginpb.Function, error) {
	return runCode(ctx, p, limits, step, report.Dlopen, pluginpb.OpenFunction, request)
}

// Attach gives the host a way to the memory of a device that the process's own code drives, and records that device in step.
func (p *Process) Attach(ctx context.Context, step *report.Step) (_ *hip.Device, err error) {
	ctx, cancel := context.WithTimeout(ctx, openLimit)
	defer cancel()
	connect := func(ctx context.Context) (driver.Device, error) {
		return remote.Connect(ctx, p.Conn(), p.memory, deviceProcess{p})
	}
	if p.attached, err = hip.New(ctx, connect, hip.Options{}); err != nil {
		return nil, err
	}
	step.Device = new(p.attached.Info())
	step.Device.Ordinal = p.ordinal
	return p.attached, nil
}

// NewBuffer allocates an argument of the function.
func (p *Process) NewBuffer(ctx context.Context, request *pluginpb.BufferRequest) (*pluginpb.Buffer, error) {
	return ask(ctx, p, Limits{openLimit, openLimit}, pluginpb.NewBuffer, request)
}

// Invoke calls the function once. The caller sets the time limit, with [Process.Limit].
func (p *Process) Invoke(ctx context.Context, request *pluginpb.Invocation) (*pluginpb.CallResult, error) {
	result, err := send(ctx, p, pluginpb.Invoke, request)
	if fault, ok := errors.AsType[*driver.Fault](err); ok {
		checked.BlameRecordedLaunch(fault, p.progress.LaunchRecord())
	}
	return result, err
}

// CloseFunction unloads the function's library.
func (p *Process) CloseFunction(ctx context.Context, limits Limits) (*pluginpb.CallResult, error) {
	return ask(ctx, p, limits, pluginpb.CloseFunction, &emptypb.Empty{})
}
