package engine

import (
	"context"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine/launch"
	"github.com/hiploader/hiploader/internal/engine/plugin"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

// installExclusiveGPU puts a stand-in for NVIDIA's driver first on the library path, and returns its file.
func installExclusiveGPU(t *testing.T) string {
	cuda, err := toolkit.CUDA()
	toolkittest.Need(t, err)
	stub, err := cuda.Library("stubs/libcuda.so")
	toolkittest.Need(t, err)
	file, err := elf.Open(stub)
	require.NoError(t, err)
	defer file.Close()
	symbols, err := file.DynamicSymbols()
	require.NoError(t, err)
	others := "static int succeed(void) { return 0; }\n"
	for _, symbol := range symbols {
		if strings.HasPrefix(symbol.Name, "cu") {
			others += fmt.Sprintf("int %s(void) __attribute__((weak, alias(\"succeed\")));\n", symbol.Name)
		}
	}

	folder := t.TempDir()
	library := filepath.Join(folder, "libcuda.so.1")
	build := exec.Command("cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-I"+cuda.Includes()[0], fmt.Sprintf("-DLOCK_FILE=%q", library),
		"testdata/exclusive_cuda.c", "-xc", "-", "-o", library)
	build.Stdin = strings.NewReader(others)
	log, err := build.CombinedOutput()
	require.NoError(t, err, "%s", log)
	t.Setenv("LD_LIBRARY_PATH", folder+":"+os.Getenv("LD_LIBRARY_PATH"))
	return library
}

// buildProgramOn returns a correct program that takes the stand-in's context.
func buildProgramOn(t *testing.T, library string) string {
	program := filepath.Join(t.TempDir(), "program")
	build := exec.Command("cc", "-xc", "-", "-xnone", library, "-o", program)
	build.Stdin = strings.NewReader("int useGPU(void); int main(void) { int status = 0; for (int i = 0; i < 5; i++) status |= useGPU(); return status; }")
	log, err := build.CombinedOutput()
	require.NoError(t, err, "%s", log)
	return program
}

func TestAGPUInExclusiveProcessMode(t *testing.T) {
	library, config := installExclusiveGPU(t), Config{Backend: driver.NVIDIA, CacheDir: t.TempDir()}
	const source = `extern "C" __global__ void nothing() {}`

	t.Run("every check gets the context", func(t *testing.T) {
		kernel := Check{Name: "kernel", Code: Launch{launch.Spec{File: "nothing.cu", Text: source, Kernel: "nothing", Shape: hip.Over(1, 1)}}}
		call := Check{Name: "library", Code: Call{Files: []string{library}, Symbol: "useGPU"}}
		program := Check{Name: "program", Code: Program{Path: buildProgramOn(t, library)}}
		timed := kernel
		timed.Name, timed.Timing.Repeat = "timed", 2
		for _, jobs := range []int{0, 1, 4} {
			for _, checks := range [][]Check{{kernel, call, kernel, call}, {call, call, call, kernel}, {program, program, timed, program, call, timed}} {
				e := New(Options{Config: config, Jobs: jobs})
				for _, step := range submit(t, e, checks...).Steps {
					assert.Equal(t, report.Pass, step.Status, "%d jobs: %s: %s", jobs, step.Name, step.Message)
				}
				e.Close()
			}
		}
	})

	t.Run("a device works again after a fault", func(t *testing.T) {
		dev, err := hip.New(t.Context(), func(ctx context.Context) (driver.Device, error) {
			_, device, err := plugin.Connect(ctx, config.Spec())
			assert.NoError(t, err, "no process may be refused")
			return device, err
		}, hip.Options{Restart: true, CacheDir: config.CacheDir})
		require.NoError(t, err)
		defer dev.Close()
		code, err := dev.Compile(t.Context(), hip.Program{Source: source})
		require.NoError(t, err)
		module, err := dev.Load(t.Context(), code)
		require.NoError(t, err)
		nothing, err := module.Kernel("nothing")
		require.NoError(t, err)
		for _, blocks := range []int{1, 13, 1, 13, 1} {
			require.NoError(t, nothing.Launch(hip.Over(blocks, 1)))
			err := dev.Wait(t.Context())
			assert.Equal(t, blocks == 13, err != nil, "%v", err)
		}
	})
}
