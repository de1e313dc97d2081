package plugin

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
	"github.com/hiploader/hiploader/internal/process/wire/wirepb"
	"github.com/hiploader/hiploader/internal/text/excerpt"
	"github.com/hiploader/hiploader/internal/text/lazy"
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
	info.Runtime = excerpt.Of(info.Runtime, maxMessageBytes)
	return &info
}

// WithFewQueues is for a process whose launches are checked, and so go one
// at a time. With one hardware queue CUDA starts and ends sooner.
func (s Spec) WithFewQueues() Spec {
	if s.Checked {
		for _, name := range []string{"CUDA_DEVICE_MAX_CONNECTIONS", "CUDA_DEVICE_MAX_COPY_CONNECTIONS"} {
			s.Sandbox.Env = append([]string{name + "=" + cmp.Or(os.Getenv(name), "1")}, s.Sandbox.Env...) // later entries win
		}
	}
	return s
}

// variable is the value that the process gets for an environment variable which the sandbox passes.
func (s Spec) variable(name string) (value string, set bool) {
	value, set = os.LookupEnv(name)
	for _, entry := range s.Sandbox.Env {
		if given, ok := strings.CutPrefix(entry, name+"="); ok {
			value, set = given, true
		}
	}
	return value, set
}

// visibleGPUs finds the variable that lists the GPUs which the vendor's runtime numbers from 0.
// HIP falls back to CUDA's only if its own is unset: an empty one hides every GPU.
func (s Spec) visibleGPUs() (variable, list string, limited bool) {
	const forCUDA, forHIP = "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"
	list, limited = s.variable(forCUDA)
	own, hasOwn := s.variable(forHIP)
	if s.Backend == driver.NVIDIA || !hasOwn && limited {
		return forCUDA, list, limited
	}
	return forHIP, own, hasOwn
}

var (
	// CUDA's rules are not published, so only what cannot be an index or a UUID is taken to be invalid.
	cudaGPU = lazy.Regexp(`^\s*(\+?\d|GPU-|MIG-)`)
	hipGPU  = lazy.Regexp(`^(0|[1-9]\d*|GPU-\S*)$`)
)

// listedGPUs reads a list as the runtime does: it ends at an invalid entry, such as -1. HIP also drops quotes and repeats.
func listedGPUs(backend driver.Backend, list string) (gpus []string) {
	valid := cudaGPU
	if backend == driver.AMD {
		valid = hipGPU
		if bare := strings.Trim(list, " "); len(bare) > 1 && bare[0] == '"' && bare[len(bare)-1] == '"' {
			list = bare[1 : len(bare)-1]
		}
	}
	for entry := range strings.SplitSeq(list, ",") {
		if !valid().MatchString(entry) {
			break
		}
		if backend != driver.AMD || !slices.Contains(gpus, entry) {
			gpus = append(gpus, entry)
		}
	}
	return gpus
}

// withOneVisibleGPU makes the chosen GPU the process's device 0, since a library
// that brings its own runtime starts on device 0 whatever was chosen.
func (s Spec) withOneVisibleGPU() (Spec, error) {
	if s.Backend != driver.NVIDIA && s.Backend != driver.AMD || s.Ordinal == 0 {
		return s, nil
	}
	variable, list, limited := s.visibleGPUs()
	env := slices.DeleteFunc(slices.Clone(s.Sandbox.Env), func(entry string) bool { return strings.HasPrefix(entry+"=", variable+"=") })
	chosen := strconv.Itoa(s.Ordinal)
	if visible := listedGPUs(s.Backend, list); limited {
		if s.Ordinal < 0 || s.Ordinal >= len(visible) {
			return s, &driver.UnavailableError{Reason: "there is no device " + chosen + " in " + variable + "=" + list}
		}
		chosen = visible[s.Ordinal]
	}
	env = append(env, variable+"="+chosen)
	s.Ordinal, s.Sandbox.Env = 0, env
	return s, nil
}
