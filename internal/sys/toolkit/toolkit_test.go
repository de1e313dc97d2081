package toolkit

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
)

func install(t *testing.T, path string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, nil, 0o700))
}

func TestSearchOrder(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	v := &vendor{
		name: "a kit", variables: []string{"KIT_PATH"}, compiler: "kitcc",
		folders: []string{dir + "/usual-*"}, runtimeCompilers: []string{"libkit.so.2", "libkit.so.1"},
	}
	t.Setenv("KIT_PATH", dir+"/named")
	t.Setenv("PATH", dir+"/on path/bin")
	t.Setenv("LD_LIBRARY_PATH", dir+"/system/lib/"+multiarch)
	_, err = v.find()
	assert.ErrorAs(t, err, new(*driver.UnavailableError))
	assert.ErrorContains(t, err, "install a kit, or set KIT_PATH")

	// Each installation is preferred to those before it.
	for _, step := range []struct{ root, file string }{
		{"system", "lib/" + multiarch + "/libkit.so.2"},
		{"usual-1", "lib64/libkit.so.1"},
		{"usual-2", cudaTarget + "/lib/libkit.so.1"},
		{"on path", "bin/kitcc"},
		{"named", "lib/libkit.so.1"},
	} {
		install(t, filepath.Join(dir, step.root, step.file))
		kit, err := v.find()
		require.NoError(t, err)
		assert.Equal(t, filepath.Join(dir, step.root), kit.Root)
	}

	kit, _ := v.find()
	library, err := kit.RuntimeCompiler()
	require.NoError(t, err)
	assert.Equal(t, dir+"/named/lib/libkit.so.1", library, "its own comes before the system's newer one")
	compiler, err := kit.Compiler()
	require.NoError(t, err)
	assert.Equal(t, dir+"/on path/bin/kitcc", compiler)
}
