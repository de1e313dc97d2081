package host

import (
	"context"
	"sync"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/device/backend"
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
		})
	}
	group.Wait()
	return states
}
