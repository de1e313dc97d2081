package host

import (
	"context"
	"strings"
	"sync"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/device/backend"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
)

// BackendState says what one back end can do on this machine. Each error says what
// is missing and how to get it.
type BackendState struct {
	Backend hip.Backend
	Devices []hip.Info
	// Err is set if there are no devices.
	Err error
	// KernelsErr and LibrariesErr are set if there are devices, but source of that
	// kind cannot be compiled for them.
	KernelsErr, LibrariesErr error
	// Compiler names the compiler of a GPU's kernels, such as "hiprtc 7.2.53211", even if there is no such GPU.
	Compiler string
}

// Backends looks at config's back end or, if that is automatic or empty, at all of
// them, the GPUs' first.
func Backends(ctx context.Context, config Config) []BackendState {
	backends := backend.All
	if config.Backend != "" && config.Backend != hip.Auto {
		backends = []hip.Backend{config.Backend}
	}
	states := make([]BackendState, len(backends))
	var group sync.WaitGroup
	for i := range states {
		state, config := &states[i], config
		state.Backend, config.Backend = backends[i], backends[i]
		group.Go(func() {
			if state.Devices, state.Err = Devices(ctx, config); state.Err == nil {
				state.KernelsErr, state.LibrariesErr = compile.Lacks(state.Devices[0].Target)
			}
			state.findCompiler()
		})
	}
	group.Wait()
	return states
}

func (s *BackendState) findCompiler() {
	if s.Backend != hip.NVIDIA && s.Backend != hip.AMD {
		return
	}
	name, find := "hiprtc", toolkit.ROCm
	if s.Backend == hip.NVIDIA {
		name, find = "NVRTC", toolkit.CUDA
	}
	kit, err := find()
	if err != nil {
		return
	}
	version := kit.RuntimeCompilerVersion()
	if version == "" {
		return
	}
	s.Compiler = name + " " + version
	if len(s.Devices) > 0 && strings.HasPrefix(version, "13") && strings.HasPrefix(s.Devices[0].Runtime, "CUDA 12") {
		s.KernelsErr = &hip.UnavailableError{
			Reason: "the code of " + s.Compiler + " does not load on a driver for " + s.Devices[0].Runtime,
			Remedy: "install driver 580 or later, or set CUDA_PATH to CUDA 12",
		}
	}
}
