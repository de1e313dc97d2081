package launch

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

func TestGPUCompilersTellTheTypesOfGlobals(t *testing.T) {
	for _, target := range []driver.Target{{Backend: driver.NVIDIA, Arch: "sm_90"}, {Backend: driver.AMD, Arch: "gfx942"}} {
		t.Run(target.Arch, func(t *testing.T) {
			check := Check{File: "testdata/kernels.hip", Kernel: "hidden", Set: []Setting{{global: "calls"}, {global: "tuning::table"}}}
			compiled, err := check.Compile(t.Context(), compile.Toolchain{}, target)
			if errors.As(err, new(*driver.UnavailableError)) {
				toolkittest.Need(t, err)
			}
			require.NoError(t, err)
			require.Equal(t, codeobject.Int, compiled.typeOfGlobal("calls").Kind)
			require.Equal(t, codeobject.Float, compiled.typeOfGlobal("tuning::table").Kind)
		})
	}
}
