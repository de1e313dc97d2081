// Package backend chooses a back end and opens its driver in this process.
package backend

import (
	"cmp"
	"os"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/amd"
	"github.com/hiploader/hiploader/internal/device/cpu"
	"github.com/hiploader/hiploader/internal/device/gpu"
	"github.com/hiploader/hiploader/internal/device/nvidia"
)

// All lists the back ends, in order of preference.
var All = []driver.Backend{driver.NVIDIA, driver.AMD, driver.CPU}

var gpus = map[driver.Backend]struct {
	deviceFile string
	// hasRuntime tells whose GPU lies behind wslDeviceFile.
	hasRuntime func() bool
	load       func() (gpu.Vendor, error)
}{
	driver.NVIDIA: {"/dev/nvidiactl", nvidia.Installed, nvidia.Load},
	driver.AMD:    {"/dev/kfd", amd.Installed, amd.Load},
}

// wslDeviceFile stands for every GPU under WSL 2, whoever made it.
const wslDeviceFile = "/dev/dxg"

// WithDefaults names a back end: LOADER_BACKEND if s names none, and for Auto
// the first whose GPU is present, usable or not. It loads no driver.
func WithDefaults(s driver.Selection) driver.Selection {
	s.Backend = cmp.Or(s.Backend, driver.Backend(os.Getenv("LOADER_BACKEND")), driver.Auto)
	if s.Backend == driver.Auto {
		s.Backend = firstPresent(func(path string) bool {
			_, err := os.Stat(path)
			return err == nil
		})
	}
	return s
}

func firstPresent(exists func(path string) bool) driver.Backend {
	for _, backend := range All {
		if known, ok := gpus[backend]; ok && (exists(known.deviceFile) || exists(wslDeviceFile) && known.hasRuntime()) {
			return backend
		}
	}
	return driver.CPU
}

// Open opens the selected device.
func Open(s driver.Selection) (driver.Native, error) {
	if s = WithDefaults(s); s.Backend == driver.CPU {
		return cpu.Open(s)
	}
	vendor, err := load(s.Backend)
	if err != nil {
		return nil, err
	}
	return gpu.Open(vendor, s.Ordinal)
}

// List describes one back end's devices, without making a context on any GPU.
func List(backend driver.Backend) ([]driver.Info, error) {
	if backend == driver.CPU {
		info, err := cpu.Describe(driver.Selection{Backend: backend})
		if err != nil {
			return nil, err
		}
		return []driver.Info{info}, nil
	}
	vendor, err := load(backend)
	if err != nil {
		return nil, err
	}
	return gpu.List(vendor)
}

func load(backend driver.Backend) (gpu.Vendor, error) {
	known, ok := gpus[backend]
	if !ok {
		return nil, driver.Errorf(driver.InvalidValue, "unknown back end %q: expected auto, cpu, nvidia or amd", backend)
	}
	return known.load()
}
