package conformance

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/compile/rtc"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

// Both choices are tried in one run, since each costs a compile of everything.
func TestKernelsWithClangAndWideWarps(t *testing.T) {
	toolkittest.NeedPrograms(t, "clang++")
	t.Setenv("CXX", "clang++")
	dev := must(hip.Open(t.Context(), hip.Config{Backend: hip.CPU, WarpSize: 64}))(t)
	t.Cleanup(func() { require.NoError(t, dev.Close()) })
	checkKernels(t, dev)
	checkDeviceLibrary(t, dev)
}

func TestKernelsCompileForGPUs(t *testing.T) {
	toolchain := compile.Toolchain{CacheDir: compile.DefaultCacheDir()}
	for _, target := range []driver.Target{{Backend: hip.NVIDIA, Arch: "sm_90"}, {Backend: hip.AMD, Arch: "gfx942"}} {
		t.Run(target.Arch, func(t *testing.T) {
			_, err := rtc.New(target)
			toolkittest.Need(t, err)
			for _, file := range slices.AppendSeq(slices.Clone(selfChecking), maps.Keys(kernelSuites)) {
				_, err := toolchain.Program(t.Context(), target, testdataProgram(t, file))
				assert.NoError(t, err, file)
			}
		})
	}
}

func TestCompilersAreNamedWithOrWithoutAGPU(t *testing.T) {
	for arch, backend := range map[string]hip.Backend{"sm_90": hip.NVIDIA, "gfx942": hip.AMD} {
		_, err := rtc.New(driver.Target{Backend: backend, Arch: arch})
		toolkittest.Need(t, err)
		assert.Regexp(t, `^(NVRTC 1[23]|hiprtc [67])\.\d+\.\d+$`, host.Backends(t.Context(), host.Config{Backend: backend})[0].Compiler)
	}
}
