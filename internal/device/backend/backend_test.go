package backend

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/amd"
	"github.com/hiploader/hiploader/internal/device/nvidia"
)

func TestUnderWSLTheInstalledRuntimeChooses(t *testing.T) {
	libraries := t.TempDir()
	for _, variable := range []string{"ROCM_PATH", "HIP_PATH", "LD_LIBRARY_PATH"} {
		t.Setenv(variable, libraries)
	}
	if nvidia.Installed() || amd.Installed() {
		t.Skip("this machine has a GPU's runtime of its own")
	}
	with := func(files ...string) driver.Backend {
		return firstPresent(func(path string) bool { return slices.Contains(files, path) })
	}
	install := func(soname string) { require.NoError(t, os.WriteFile(filepath.Join(libraries, soname), nil, 0o644)) }

	assert.Equal(t, driver.CPU, with("/dev/dxg"), "the GPU is another maker's")
	install("libhiprtc.so.7")
	install("libamdhip64.so.7")
	assert.Equal(t, driver.AMD, with("/dev/dxg"))
	install("libcuda.so.1")
	assert.Equal(t, driver.NVIDIA, with("/dev/dxg"))
	assert.Equal(t, driver.AMD, with("/dev/kfd"))
	assert.Equal(t, driver.CPU, with())
}
