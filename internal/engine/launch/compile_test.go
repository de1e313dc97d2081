package launch

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

func TestGPUCompilersTellTheTypesOfGlobals(t *testing.T) {
	for _, target := range []driver.Target{{Backend: driver.NVIDIA, Arch: "sm_90"}, {Backend: driver.AMD, Arch: "gfx942"}} {
		t.Run(target.Arch, func(t *testing.T) {
			check := Spec{File: "testdata/kernels.hip", Kernel: "hidden"}
			compiled, err := check.Compile(t.Context(), compile.Toolchain{}, target, []string{"calls", "tuning::table"})
			if errors.As(err, new(*driver.UnavailableError)) {
				toolkittest.Need(t, err)
			}
			require.NoError(t, err)
			require.Equal(t, codeobject.Int, compiled.typeOfGlobal("calls").Kind)
			require.Equal(t, codeobject.Float, compiled.typeOfGlobal("tuning::table").Kind)
		})
	}
}

func TestParseDim(t *testing.T) {
	dim, err := ParseDim("4, 2")
	require.NoError(t, err)
	require.Equal(t, hip.Dim3{X: 4, Y: 2, Z: 1}, dim)
	for _, text := range []string{"", "0", "4,0", "-1", "1,2,3,4", "4294967297", "2.5"} {
		_, err := ParseDim(text)
		require.Error(t, err, text)
	}
}
