package plugin

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strconv"
	"strings"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
	"github.com/hiploader/hiploader/internal/process/wire/wirepb"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

// ListDevices starts a process to list the devices of the Spec's back end.
func ListDevices(ctx context.Context, spec Spec) ([]driver.Info, error) {
	spec.Ordinal, spec.HostDrivesDevice = 0, false
	p, err := Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	list, err := ask(ctx, p, Limits{openLimit, openLimit}, pluginpb.ListDevices, &emptypb.Empty{})
	if err == nil && len(list.GetDevices()) == 0 {
		err = errors.New("the plugin process listed no device")
	}
	var devices []driver.Info
	for _, device := range list.GetDevices() {
		devices = append(devices, device.Info())
	}
	return devices, err
}

// OpenDevice has the process open the device that a provider's checks use.
func (p *Process) OpenDevice(ctx context.Context) (*driver.Info, error) {
	device, err := ask(ctx, p, Limits{openLimit, openLimit}, pluginpb.OpenDevice, &emptypb.Empty{})
	if err != nil {
		return nil, err
	}
	return p.info(device), nil
}

// info numbers the process's device as the user does.
func (p *Process) info(device *wirepb.DeviceInfo) *driver.Info {
	info := device.Info()
	info.Ordinal, info.Name, info.Arch = p.ordinal, excerpt.Of(info.Name, maxMessageBytes), excerpt.Of(info.Arch, maxMessageBytes)
	return &info
}

// WithFewQueues is for a process that runs no library of the user's. Checked
// launches go one at a time, and with one hardware queue CUDA starts and ends sooner.
func (s Spec) WithFewQueues() Spec {
	if s.Checked {
		for _, name := range []string{"CUDA_DEVICE_MAX_CONNECTIONS", "CUDA_DEVICE_MAX_COPY_CONNECTIONS"} {
			s.Sandbox.Env = append([]string{name + "=" + cmp.Or(os.Getenv(name), "1")}, s.Sandbox.Env...) // later entries win
		}
	}
	return s
}

// visibleVariables list the GPUs that a vendor's runtime numbers from 0.
var visibleVariables = map[driver.Backend]string{driver.NVIDIA: "CUDA_VISIBLE_DEVICES", driver.AMD: "HIP_VISIBLE_DEVICES"}

// withOneVisibleGPU makes the chosen GPU the process's device 0, since a library
// that brings its own runtime starts on device 0 whatever was chosen.
func (s Spec) withOneVisibleGPU() (Spec, error) {
	variable, isGPU := visibleVariables[s.Backend]
	if !isGPU || s.Ordinal == 0 {
		return s, nil
	}
	list, limited := os.LookupEnv(variable)
	var env []string
	for _, entry := range s.Sandbox.Env {
		if name, value, sets := strings.Cut(entry, "="); name != variable {
			env = append(env, entry)
		} else if sets {
			list, limited = value, true
		}
	}
	chosen := strconv.Itoa(s.Ordinal)
	if visible := strings.Split(list, ","); limited {
		if s.Ordinal < 0 || s.Ordinal >= len(visible) {
			return s, &driver.UnavailableError{Reason: "there is no device " + chosen + " in " + variable + "=" + list}
		}
		chosen = visible[s.Ordinal]
	}
	env = append(env, variable+"="+chosen)
	s.Ordinal, s.Sandbox.Env = 0, env
	return s, nil
}
