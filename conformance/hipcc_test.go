package conformance

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/internal/compile"
)

func TestLibrariesBuildWithHipcc(t *testing.T) {
	target := driver.Target{Backend: hip.AMD, Arch: "gfx942"}
	if _, err := compile.Lacks(target); err != nil {
		t.Skip("`make test-rocm` has hipcc: ", err)
	}
	build := func(path, text string) (compile.Result, error) {
		return compile.Toolchain{}.Library(t.Context(), target, driver.Library{Files: []driver.SourceFile{{Path: path, Text: text}}})
	}
	buildFile := func(t *testing.T, path string) []byte {
		return must(build(path, string(must(os.ReadFile(path))(t))))(t).Image
	}
	// With no GPU in sight, a library gets as far as asking ROCm's runtime for one.
	output := func(t *testing.T, library []byte, symbol string) string {
		path := filepath.Join(t.TempDir(), "library.so")
		require.NoError(t, os.WriteFile(path, library, 0o500))
		step := host.RunCall(t.Context(), host.Config{Backend: hip.CPU, Env: []string{"HIP_VISIBLE_DEVICES=-1"}}, host.Call{Path: path, Symbol: symbol})
		require.Nil(t, step.Fault, step.Message)
		return step.Output
	}

	t.Run("lazyload", func(t *testing.T) {
		library := buildFile(t, "../plugins/lazyload/lazy_load.hip")
		must(must(must(codeobject.Read(library))(t).For(target))(t).Kernel("reduce"))(t)
		assert.Contains(t, output(t, library, "lazyLoad"), "hipMalloc: no ROCm-capable device")
	})
	t.Run("a program that uses hiprtc", func(t *testing.T) {
		assert.Regexp(t, `compiled _Z4sizeIdEvPi\nhipMalloc.*: error 100`, output(t, buildFile(t, "testdata/hiprtc.cc"), "compileAndLaunch"))
	})
	t.Run("an error is not blamed on the sandbox", func(t *testing.T) {
		_, err := build("broken.cc", "broken")
		var failure *driver.CompileError
		require.ErrorAs(t, err, &failure)
		assert.Empty(t, failure.Hint)
	})
}
