package host

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
)

func TestOpenNeedsMainOrAnExecutable(t *testing.T) {
	mainCalled = false
	defer func() { mainCalled = true }()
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

func TestALibrarySeesTheChosenGPUFirst(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "4,6")
	narrowed, err := Config{Backend: hip.NVIDIA, Device: 1}.narrowed()
	require.NoError(t, err)
	assert.Equal(t, Config{Backend: hip.NVIDIA, Env: []string{"CUDA_VISIBLE_DEVICES=6"}}, narrowed)

	narrowed, err = Config{Backend: hip.NVIDIA, Device: 2, Env: []string{"A=b", "CUDA_VISIBLE_DEVICES=1,2,3"}}.narrowed()
	require.NoError(t, err)
	assert.Equal(t, []string{"A=b", "CUDA_VISIBLE_DEVICES=3"}, narrowed.Env)

	_, err = Config{Backend: hip.NVIDIA, Device: 2}.narrowed()
	assert.ErrorAs(t, err, new(*hip.UnavailableError))
}
