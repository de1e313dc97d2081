package prebuilt

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/backend"
)

func TestOnlyAFittingObjectOfTheSameSourceIsFound(t *testing.T) {
	t.Setenv("LOADER_CACHE", t.TempDir())
	devices, err := backend.List(driver.CPU)
	require.NoError(t, err)
	cpu, uncompilable := devices[0].Target, driver.Target{Backend: "other"}
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "mine.co"), nil, 0o644))
	found := func(p driver.Program, target driver.Target) bool {
		_, ok := Find(os.DirFS(dir), p, target)
		return ok
	}

	first := driver.Program{Source: "__global__ void k(int* p) { *p = 1; }"}
	skipped, err := Write(t.Context(), dir, first, []driver.Target{cpu, uncompilable})
	require.NoError(t, err)
	assert.Equal(t, []driver.Target{uncompilable}, skipped)
	assert.True(t, found(first, cpu))

	edited, withOption, wide := first, first, cpu
	edited.Source += " "
	withOption.Options = []string{"-DX"}
	wide.WarpSize = 64
	assert.False(t, found(edited, cpu))
	assert.False(t, found(withOption, cpu))
	assert.False(t, found(first, wide))

	edited.Source += "static_assert(warpSize == 32);"
	_, err = Write(t.Context(), dir, edited, []driver.Target{wide, cpu})
	require.ErrorContains(t, err, "compiling for")
	assert.True(t, found(edited, cpu), "one target's failure must not cost another its object")
	assert.False(t, found(first, cpu))
	assert.FileExists(t, filepath.Join(dir, "mine.co"))
}
