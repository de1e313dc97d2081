package host

import (
	"context"
	"os"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/hooks"
	"github.com/hiploader/hiploader/internal/engine"
	"github.com/hiploader/hiploader/internal/engine/plugin"
)

// Open opens a device in a plugin process. A fault ends that process and is
// returned as a [*hip.Fault]; another process then takes over, and the device
// works again. ctx bounds only the opening.
func Open(ctx context.Context, config Config) (*hip.Device, error) {
	if config.Output == nil {
		config.Output = os.Stdout
	}
	return open(ctx, config, hip.Options{Restart: true, NoSpare: config.NoSpare}, func(*plugin.Process) {})
}

// open tells started of each process that it starts for the device.
func open(ctx context.Context, config Config, options hip.Options, started func(*plugin.Process)) (*hip.Device, error) {
	output := newDeviceOutput(config.Output)
	connect := func(ctx context.Context) (driver.Device, error) {
		p, device, err := plugin.Connect(ctx, engine.Config(config).Spec())
		if err == nil && config.Output != nil {
			p.ForwardOutput(output)
		}
		started(p)
		return device, err
	}
	tools := engine.Config(config).Toolchain()
	options.Checked, options.Sanitize = config.Checked, config.Sanitize
	tools.Timeout = 0 // on a device, contexts set the deadlines
	dev, err := hooks.NewDevice(ctx, connect, options, hooks.Options{Compile: tools.Program, Sources: tools.Sources})
	return dev.(*hip.Device), err
}

// Process is a device whose one process is never replaced: a fault is final.
type Process struct {
	Device *hip.Device
	child  *plugin.Process
}

// OpenProcess is [Open] for callers that keep a pool of their own, or that report
// on the process.
func OpenProcess(ctx context.Context, config Config) (*Process, error) {
	p := &Process{}
	var err error
	if p.Device, err = open(ctx, config, hip.Options{}, func(child *plugin.Process) { p.child = child }); err != nil {
		return nil, err
	}
	return p, nil
}

// Pid is the process's ID.
func (p *Process) Pid() int { return p.child.Pid() }

// Protections names the layers of the sandbox that are in force.
func (p *Process) Protections() []string { return p.child.Protections() }

// TakeOutput returns what the process has printed since the last call, bounded.
func (p *Process) TakeOutput() string { return p.child.Output() }

// Close closes the device, which ends the process.
func (p *Process) Close() error { return p.Device.Close() }

// Devices lists the devices of config's back end: for the automatic one, the GPUs
// if there are any. A back end with none gives a [*hip.UnavailableError].
// FenceBytes is known only to an open device.
func Devices(ctx context.Context, config Config) ([]hip.Info, error) {
	return plugin.ListDevices(ctx, engine.Config(config).Spec())
}
