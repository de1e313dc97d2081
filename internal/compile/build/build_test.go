package build

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

func TestSeveralFilesForSeveralTargets(t *testing.T) {
	for _, find := range []func() (toolkit.Toolkit, error){toolkit.CUDA, toolkit.ROCm} {
		_, err := find()
		toolkittest.Need(t, err)
	}
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"one dir/a.hip": "\ufeff#include \"own.h\"\r\nextern \"C\" __global__ void a(A* p) {}", "one dir/own.h": "typedef float A;",
		"two/b.hip": "#include \"own.h\"\ntemplate <class T> __global__ void b(B*, T) {}", "two/own.h": "typedef short B;",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	targets, err := Targets([]string{"sm_90", "gfx942", "cpu", "sm_90"}, 64)
	require.NoError(t, err)
	request := Request{Files: []string{"one dir/a.hip", "two/b.hip"}, Targets: targets, Names: []string{"b<A>"}, Toolchain: compile.Toolchain{CacheDir: t.TempDir()}}
	result, err := request.Build(t.Context())
	require.NoError(t, err)
	file, err := codeobject.Read(result.Image)
	require.NoError(t, err)
	assert.Len(t, file.Objects, 3)
	for _, target := range targets {
		object, err := file.For(target)
		require.NoError(t, err)
		for name, want := range map[string]string{"a": "float*", "b<A>": "short*"} {
			kernel, err := object.Kernel(name)
			require.NoError(t, err)
			assert.Equal(t, want, kernel.Params[0].Spelling, target.Arch)
		}
	}
}
