package host

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/engine"
)

func TestOpenNeedsMainOrAnExecutable(t *testing.T) {
	engine.MainCalled = false
	defer func() { engine.MainCalled = true }()
	_, err := Open(t.Context(), Config{})
	assert.ErrorContains(t, err, "host.Main")

	self, err := os.Executable()
	require.NoError(t, err)
	dev, err := Open(t.Context(), Config{Executable: self})
	require.NoError(t, err)
	assert.NoError(t, dev.Close())
}

func TestBackendsListsTheCPU(t *testing.T) {
	states := Backends(t.Context(), Config{})
	require.Len(t, states, 3)
	for _, state := range states {
		assert.NotEqual(t, state.Err == nil, len(state.Devices) == 0, state.Backend)
	}
	require.NoError(t, states[2].Err)
	assert.Equal(t, hip.CPU, states[2].Devices[0].Backend)
	assert.NoError(t, states[2].KernelsErr)
}
