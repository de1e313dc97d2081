package interpose

import (
	"path/filepath"
	"testing"

	"github.com/ebitengine/purego"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/gpu"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

// A hook whose name is misspelt would be passed over in silence.
func TestEveryHookNamesAFunctionOfTheDriver(t *testing.T) {
	kit, err := toolkit.CUDA()
	toolkittest.Need(t, err)
	stubs, _ := filepath.Glob(filepath.Join(kit.Root, "lib*/stubs/libcuda.so")) // the pattern is well formed
	require.NotEmpty(t, stubs)
	library, err := dl.Open(stubs[0], dl.Now)
	require.NoError(t, err)
	v := &cuda{interposer: &interposer{}}
	require.NoError(t, gpu.Bind(library, driver.NVIDIA, &v.cudaCalls))
	for name := range v.hooks() {
		_, err := library.Symbol(name)
		assert.NoError(t, err)
	}
}

func TestROCmsRuntimeCanBeHooked(t *testing.T) {
	kit, err := toolkit.ROCm()
	toolkittest.Need(t, err)
	path, err := kit.Library("libamdhip64.so.7", "libamdhip64.so.6")
	toolkittest.Need(t, err)
	library, err := dl.Open(path, dl.Now)
	require.NoError(t, err)
	p := &interposer{allocations: newAllocations()}
	require.NoError(t, p.hookROCm(library))
	for name := range p.vendor.(*rocm).hooks() {
		original, err := library.Symbol(name)
		require.NoError(t, err)
		found, _ := purego.Dlsym(library.Handle, name)
		assert.NotEqual(t, original, found, name)
	}

	p.record(allocation{base: 1 << 40, bytes: 100, guarded: true})
	fill, _ := purego.Dlsym(library.Handle, "hipMemset")
	assert.Equal(t, driver.InvalidValue, gpu.Call{Address: fill}.Do(1<<40, 0, 101))
}
