package headers_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

// crossCompiler drops the options that are for x86-64.
const crossCompiler = `#!/bin/sh
for word; do
  shift
  case $word in -m* | -Wl,-z,x86*) ;; *) set -- "$@" "$word" ;; esac
done
exec aarch64-linux-gnu-g++ "$@"
`

// `make test-arm64` also runs such code, but takes minutes.
func TestTheHeadersCompileForArm64(t *testing.T) {
	toolkittest.NeedPrograms(t, "aarch64-linux-gnu-g++")
	compiler := filepath.Join(t.TempDir(), "g++")
	require.NoError(t, os.WriteFile(compiler, []byte(crossCompiler), 0o755))
	t.Setenv("CXX", compiler)
	_, err := compile.Toolchain{}.Library(t.Context(), driver.Target{Backend: driver.CPU}, driver.Library{Files: []driver.SourceFile{{Path: "k.hip", Text: `
		#include <hip/hip_bf16.h>
		#include <hip/hip_cooperative_groups.h>
		__global__ void k(_Float16* x, float* y) { *x = fma(*x, *x, *x), *y = __fadd_rd(*y, __shfl_down(*y, 1)); }`}}})
	require.NoError(t, err)
}
