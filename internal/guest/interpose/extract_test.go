package interpose

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/ptxcheck"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

func TestAnExtractAssemblesAndSharesItsVariables(t *testing.T) {
	kit, err := toolkit.CUDA()
	toolkittest.Need(t, err)
	nvcc, err := kit.Compiler()
	toolkittest.Need(t, err)
	variables := map[string]variable{
		"table": {"table", 0x7f00_0000_0000, 256, false}, "into": {"into", 0x7f00_0000_1000, 8, false}, "weights": {"weights", 0x7f00_0000_2000, 16, true},
	}
	locate := func(name string) (driver.Ptr, int, bool) {
		v, ok := variables[name]
		return v.ptr, v.bytes, ok
	}
	for _, lines := range []string{"-lineinfo", "-G"} {
		whole, err := exec.Command(nvcc, "-arch=sm_90", lines, "-ptx", "-o", "-", "testdata/variables.cu").Output()
		require.NoError(t, err)
		s, err := parseSource(string(whole))
		require.NoError(t, err)

		text, shared, err := s.extract("uses", locate)
		require.NoError(t, err)
		assert.ElementsMatch(t, []variable{variables["table"], variables["into"], variables["weights"]}, shared)
		assert.NotRegexp(t, `\b(table|into|other|_Z9unrelatedi)\b`, text)
		withChecks, err := ptxcheck.Rewrite(text, nil)
		require.NoError(t, err)
		assert.Contains(t, withChecks.String(), "__hiploader_heap_room", "it may use what another kernel has allocated")
		for _, text := range []string{text, withChecks.String()} {
			file := filepath.Join(t.TempDir(), "extract.ptx")
			require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
			printed, err := exec.Command(nvcc, "-arch=sm_90", "-cubin", "-o", file+".cubin", file).CombinedOutput()
			require.NoError(t, err, "%s", printed)
		}

		for _, kernel := range []string{"callsPointer", "takesPointer"} {
			_, _, err = s.extract(kernel, locate)
			assert.ErrorIs(t, err, errFunctionPointers)
		}
		_, _, err = s.extract("uses", func(string) (driver.Ptr, int, bool) { return 0, 0, false })
		assert.ErrorContains(t, err, "address of one of its variables")
	}
}
