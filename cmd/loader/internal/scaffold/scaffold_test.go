package scaffold

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNamesNeedNoQuoting(t *testing.T) {
	for folder, want := range map[string]string{
		"saxpy": "saxpy", "loader-plugin-blur": "blur", `my "new" plugin`: "my-new-plugin", "核": "plugin", "v1.2.": "v1-2",
	} {
		assert.Equal(t, want, nameFor(folder))
	}
}

func TestNothingIsOverwritten(t *testing.T) {
	dir := t.TempDir()
	kernel := filepath.Join(dir, "saxpy.hip")
	require.NoError(t, os.WriteFile(kernel, []byte("mine"), 0o644))
	plugin, err := Manifest(dir)
	require.NoError(t, err)

	_, err = plugin.Write()
	assert.ErrorContains(t, err, "saxpy.hip exists already")
	kept, err := os.ReadFile(kernel)
	require.NoError(t, err)
	assert.Equal(t, "mine", string(kept))
	assert.NoFileExists(t, filepath.Join(dir, "plugin.toml"))
}
