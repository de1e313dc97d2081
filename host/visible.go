package host

import (
	"context"
	"os"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/process/wire/wirepb"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

// visibleVariables list the GPUs that a vendor's runtime numbers from 0.
var visibleVariables = map[hip.Backend]string{hip.NVIDIA: "CUDA_VISIBLE_DEVICES", hip.AMD: "HIP_VISIBLE_DEVICES"}

// startSeeingOneGPU starts a process whose device 0 is the chosen GPU, since a
// library that brings its own runtime starts on device 0 whatever was chosen.
func (c Config) startSeeingOneGPU(ctx context.Context, path string) (*child, error) {
	narrowed, err := c.narrowed()
	if err != nil {
		return nil, err
	}
	return narrowed.start(ctx, path)
}

func (c Config) narrowed() (Config, error) {
	backend := c.selection().Backend
	variable, isGPU := visibleVariables[backend]
	if !isGPU || c.Device == 0 {
		return c, nil
	}
	list, limited := os.LookupEnv(variable)
	var env []string
	for _, entry := range c.Env {
		if name, value, sets := strings.Cut(entry, "="); name != variable {
			env = append(env, entry)
		} else if sets {
			list, limited = value, true
		}
	}
	chosen := strconv.Itoa(c.Device)
	if visible := strings.Split(list, ","); limited {
		if c.Device < 0 || c.Device >= len(visible) {
			return c, &hip.UnavailableError{Reason: "there is no device " + chosen + " in " + variable + "=" + list}
		}
		chosen = visible[c.Device]
	}
	env = append(env, variable+"="+chosen)
	c.Backend, c.Device, c.Env = backend, 0, env
	return c, nil
}

// describe numbers a device as the caller does.
func (c Config) describe(device *wirepb.DeviceInfo) *hip.Info {
	info := device.Info()
	info.Ordinal, info.Name, info.Arch = c.Device, excerpt.Of(info.Name, maxMessageBytes), excerpt.Of(info.Arch, maxMessageBytes)
	return &info
}
