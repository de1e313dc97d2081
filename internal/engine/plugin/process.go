// Package plugin is the host's end of one plugin process. It starts the process,
// sends it requests under a time limit, and reports what the process printed or
// how it died. Package shared is the other end.
package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/cpu"
	"github.com/hiploader/hiploader/internal/device/remote"
	"github.com/hiploader/hiploader/internal/guest/progress"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
	"github.com/hiploader/hiploader/internal/process/sandbox"
	"github.com/hiploader/hiploader/internal/process/sanitizer"
	"github.com/hiploader/hiploader/internal/process/supervise"
)

// Self is the path that starts this very program, even if its file has been replaced.
const Self = "/proc/self/exe"

// openLimit bounds the opening of a device, which counts against no check. It is
// generous because a GPU's driver creates its contexts one at a time.
const openLimit = 2 * time.Minute

// Spec is all that is fixed when a process starts. Processes with equal Specs can stand in for each other.
type Spec struct {
	Path string
	pluginpb.Settings
	Sandbox      sandbox.Policy
	Sanitizer    sanitizer.Runtime
	MemoryLimit  int64
	ScratchLimit int64
	ProcessLimit int
	Logger       hclog.Logger
	// HostDrivesDevice says that the host drives the process's device, through [Process.Device].
	// Otherwise the device belongs to the code that runs in the process.
	HostDrivesDevice bool
	// OpensDevice has such code's device opened as the process starts, and not at its first use.
	OpensDevice bool
}

// Process is a running plugin.
type Process struct {
	*supervise.Process
	// Device is set if the host drives the device, and the process came from [Start].
	Device *hip.Device

	attached *hip.Device // through which the host reaches the buffers of a function
	ordinal  int         // of its device, as the user counts
	memory   *os.File
	progress *progress.Reader
}

// Start starts a process. A fault ends it for good.
func Start(ctx context.Context, spec Spec) (p *Process, err error) {
	if !spec.HostDrivesDevice {
		if p, err = start(ctx, spec); err == nil && spec.OpensDevice {
			_, _ = p.OpenDevice(ctx) // its first use gives the same error
		}
		return p, err
	}
	connect := func(ctx context.Context) (device driver.Device, err error) {
		p, device, err = Connect(ctx, spec)
		return device, err
	}
	dev, err := hip.New(ctx, connect, hip.Options{Checked: spec.Checked, Sanitize: spec.Sanitize})
	if err != nil {
		return nil, err
	}
	p.Device = dev
	return p, nil
}

// Connect starts a process and opens its device as a driver, which owns the process.
func Connect(ctx context.Context, spec Spec) (*Process, driver.Device, error) {
	ctx, cancel := context.WithTimeout(ctx, openLimit)
	defer cancel()
	spec.HostDrivesDevice = true
	p, err := start(ctx, spec.WithFewQueues())
	if err != nil {
		return nil, nil, err
	}
	device, err := remote.Connect(ctx, p.Conn(), p.memory, deviceProcess{p})
	return p, device, err
}

// deviceProcess is a process as its remote device has it. The device closes the memory itself.
type deviceProcess struct{ *Process }

func (p deviceProcess) Close() error {
	defer p.progress.File.Close()
	return p.Process.Process.Close()
}

// Stop ends the process now, for that cause.
func (p *Process) Stop(cause *driver.Fault) {
	p.Process.Stop(cpu.ExplainStall(cause, p.progress.Stalled()))
}

func start(ctx context.Context, spec Spec) (_ *Process, err error) {
	p := &Process{ordinal: spec.Ordinal}
	if spec.Path == "" {
		return nil, errNoMain
	}
	if !spec.HostDrivesDevice {
		if spec, err = spec.withOneVisibleGPU(); err != nil {
			return nil, err
		}
	}
	settings, err := json.Marshal(spec.Settings)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.closeFiles()
		}
	}()
	if p.memory, err = remote.NewMemory(); err != nil {
		return nil, err
	}
	if p.progress, err = progress.NewReader(); err != nil {
		return nil, err
	}
	p.Process, err = supervise.Start(ctx, supervise.Spec{
		Path:          spec.Path,
		Env:           []string{pluginpb.SettingsVariable + "=" + string(settings)},
		Files:         []*os.File{pluginpb.DeviceMemoryFile: p.memory, pluginpb.ProgressFile: p.progress.File},
		Sandbox:       spec.Sandbox,
		Sanitizer:     spec.Sanitizer,
		MemoryLimit:   spec.MemoryLimit,
		ScratchLimit:  spec.ScratchLimit,
		ProcessLimit:  spec.ProcessLimit,
		Logger:        spec.Logger,
		Handshake:     pluginpb.Handshake,
		OldestVersion: pluginpb.OldestVersion,
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

var errNoMain = errors.New("host.Main was not called: call it first in main (in tests, in TestMain), " +
	"so that this program can serve as its own plugin, or set Config.Executable to a loader binary")

// Healthy reports whether the process can take more work.
func (p *Process) Healthy() bool {
	select {
	case <-p.Done():
		return false
	default:
		return p.Device == nil || p.Device.Fault() == nil
	}
}

// Close ends the process.
func (p *Process) Close() error {
	if p.Device != nil {
		return p.Device.Close()
	}
	if p.attached != nil {
		return p.attached.Close()
	}
	defer p.closeFiles()
	return p.Process.Close()
}

func (p *Process) closeFiles() {
	p.memory.Close()
	if p.progress != nil {
		p.progress.File.Close()
	}
}
