package host

import (
	"context"
	"errors"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/remote"
)

// Open opens a device in a plugin process. A fault ends that process and is
// returned as a [*hip.Fault]; another process then takes over, and the device
// works again. ctx bounds only the opening.
func Open(ctx context.Context, config Config) (*hip.Device, error) {
	connect := func(ctx context.Context) (driver.Device, error) {
		_, device, err := config.connect(ctx)
		return device, err
	}
	options := config.deviceOptions()
	options.Restart, options.NoSpare = true, config.NoSpare
	return hip.New(ctx, connect, options)
}

// Process is a device whose one process is never replaced: a fault is final.
type Process struct {
	Device *hip.Device
	child  *child
}

// OpenProcess is [Open] for callers that keep a pool of their own, or that report
// on the process.
func OpenProcess(ctx context.Context, config Config) (*Process, error) {
	p := &Process{}
	connect := func(ctx context.Context) (device driver.Device, err error) {
		p.child, device, err = config.connect(ctx)
		return device, err
	}
	var err error
	if p.Device, err = hip.New(ctx, connect, config.deviceOptions()); err != nil {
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

func (c Config) deviceOptions() hip.Options {
	return hip.Options{Checked: c.Checked, CacheDir: c.toolchain().CacheDir}
}

func (c Config) connect(ctx context.Context) (*child, driver.Device, error) {
	ctx, cancel := context.WithTimeout(ctx, openLimit)
	defer cancel()
	p, err := c.withFewQueues().start(ctx, "")
	if err != nil {
		return nil, nil, err
	}
	p.progress.File.Close() // a device has no steps
	device, err := remote.Connect(ctx, p.Conn(), p.memory, p.Process)
	return p, device, err
}

// Devices lists the devices of config's back end: for the automatic one, the GPUs
// if there are any. A back end with none gives a [*hip.UnavailableError].
// FenceBytes is known only to an open device.
func Devices(ctx context.Context, config Config) ([]hip.Info, error) {
	p, err := config.start(ctx, "")
	if err != nil {
		return nil, err
	}
	defer p.Close()
	list, err := ask(ctx, p, openLimit, p.rpc.ListDevices, &emptypb.Empty{})
	if err != nil {
		return nil, err
	}
	if len(list.GetDevices()) == 0 {
		return nil, errors.New("the plugin process listed no device")
	}
	var devices []hip.Info
	for _, device := range list.GetDevices() {
		devices = append(devices, device.Info())
	}
	return devices, nil
}
