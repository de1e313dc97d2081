package plugin

import (
	"os"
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

func TestAListOfGPUsIsReadAsItsRuntimeReadsIt(t *testing.T) {
	const forCUDA, forHIP = "CUDA_VISIBLE_DEVICES=", "HIP_VISIBLE_DEVICES="
	for _, name := range []string{"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"} {
		t.Setenv(name, "") // to restore it
		require.NoError(t, os.Unsetenv(name))
	}
	for _, c := range []struct {
		backend driver.Backend
		env     []string
		second  string // empty if there is no second GPU
	}{
		{driver.AMD, nil, forHIP + "1"},
		{driver.AMD, []string{"ROCR_VISIBLE_DEVICES=4,5"}, forHIP + "1"},
		{driver.AMD, []string{forCUDA + "4,5"}, forCUDA + "5"},
		{driver.AMD, []string{forCUDA + "4,5", forHIP + "2,3"}, forHIP + "3"},
		{driver.AMD, []string{forHIP + "GPU-4b2c,GPU-77f0"}, forHIP + "GPU-77f0"},
		{driver.AMD, []string{forHIP + "4,4,5"}, forHIP + "5"},
		{driver.AMD, []string{forHIP + `"4,5"`}, forHIP + "5"},
		{driver.AMD, []string{forHIP}, ""},
		{driver.AMD, []string{forCUDA}, ""},
		{driver.AMD, []string{forCUDA + "4,5", forHIP}, ""},
		{driver.AMD, []string{forHIP + "-1,5"}, ""},
		{driver.AMD, []string{forHIP + "4 ,5"}, ""},
		{driver.NVIDIA, []string{forHIP + "4,5"}, forCUDA + "1"},
		{driver.NVIDIA, []string{forCUDA + "MIG-4b2c,GPU-77f0"}, forCUDA + "GPU-77f0"},
		{driver.NVIDIA, []string{forCUDA + "4, 5"}, forCUDA + " 5"},
		{driver.NVIDIA, []string{forCUDA}, ""},
		{driver.NVIDIA, []string{forCUDA + "-1,5"}, ""},
	} {
		var s Spec
		s.Backend, s.Ordinal, s.Sandbox.Env = c.backend, 1, c.env
		if s, err := s.withOneVisibleGPU(); c.second == "" {
			assert.ErrorAs(t, err, new(*driver.UnavailableError), "%v", c)
		} else if assert.NoError(t, err, "%v", c) {
			assert.Equal(t, c.second, s.Sandbox.Env[len(s.Sandbox.Env)-1], "%v", c)
		}
	}
}
