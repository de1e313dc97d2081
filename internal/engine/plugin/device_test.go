package plugin

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
)

func TestALibrarySeesTheChosenGPUFirst(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "4,6")
	narrow := func(ordinal int, env ...string) (Spec, error) {
		var s Spec
		s.Backend, s.Ordinal, s.Sandbox.Env = driver.NVIDIA, ordinal, env
		return s.withOneVisibleGPU()
	}
	s, err := narrow(1)
	require.NoError(t, err)
	assert.Equal(t, []any{0, []string{"CUDA_VISIBLE_DEVICES=6"}}, []any{s.Ordinal, s.Sandbox.Env})

	s, err = narrow(2, "A=b", "CUDA_VISIBLE_DEVICES=1,2,3")
	require.NoError(t, err)
	assert.Equal(t, []string{"A=b", "CUDA_VISIBLE_DEVICES=3"}, s.Sandbox.Env)

	_, err = narrow(2)
	assert.ErrorAs(t, err, new(*driver.UnavailableError))
}

func TestHIPFallsBackToCUDAsListOfGPUs(t *testing.T) {
	for _, c := range []struct{ hip, cuda, want string }{
		{"", "4,5", "CUDA_VISIBLE_DEVICES=5"},
		{"2,3", "4,5", "HIP_VISIBLE_DEVICES=3"},
		{"", "", "HIP_VISIBLE_DEVICES=1"},
	} {
		t.Setenv("HIP_VISIBLE_DEVICES", c.hip)
		t.Setenv("CUDA_VISIBLE_DEVICES", c.cuda)
		var s Spec
		s.Backend, s.Ordinal = driver.AMD, 1
		s, err := s.withOneVisibleGPU()
		require.NoError(t, err)
		assert.Equal(t, []string{c.want}, s.Sandbox.Env)
	}
}
