package host_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/host"
)

func TestPluginsAreFoundOnAbsolutePathsOnly(t *testing.T) {
	first, second, working := t.TempDir(), t.TempDir(), t.TempDir()
	for path, mode := range map[string]os.FileMode{
		first + "/loader-plugin-both": 0o755, second + "/loader-plugin-both": 0o755, second + "/loader-plugin-lazyload": 0o755,
		second + "/loader-plugin-notes.txt": 0o644, working + "/loader-plugin-here": 0o755,
	} {
		require.NoError(t, os.WriteFile(path, nil, mode))
	}
	t.Chdir(working)
	t.Setenv("LOADER_PLUGIN_PATH", first+"::/no/such/folder")
	t.Setenv("PATH", ".::"+second)

	assert.Len(t, host.Plugins(), len(providers)+1)
	assert.Equal(t, filepath.Join(first, "loader-plugin-both"), find(t, "both").Path)
	assert.Empty(t, find(t, "lazyload").Path)
	assert.Equal(t, "here", find(t, "./loader-plugin-here").Name)

	_, err := host.FindPlugin("here")
	assert.ErrorContains(t, err, "lazyload, vectoradd")
	_, err = host.FindPlugin(second + "/loader-plugin-notes.txt")
	assert.ErrorContains(t, err, "not an executable")
}

func TestDescribeIsTheSameBundledOrNot(t *testing.T) {
	plugin, config := external(t, "lazyload")
	separate, err := plugin.Describe(t.Context(), config)
	require.NoError(t, err)
	bundled, err := find(t, "lazyload").Describe(t.Context(), config)
	require.NoError(t, err)
	assert.Equal(t, bundled, separate)
	assert.Equal(t, []string{"vector_add"}, bundled.Kernels)
	assert.Equal(t, []string{"local kernel", "lazyLoad", "local kernel again"}, bundled.Checks)
}
