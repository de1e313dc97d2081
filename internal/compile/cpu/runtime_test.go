package cpu_test

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	compiler "github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

// compileTwice returns what a new worker makes of a source, and what it makes once it has met it.
func compileTwice(t *testing.T, compile func(compiler.Toolchain) (compiler.Result, error)) (cold, warm []byte) {
	t.Setenv("CXX", "g++")
	tools := compiler.Toolchain{Workers: new(compiler.Workers)}
	defer tools.Workers.Close()
	first, err := compile(tools)
	require.NoError(t, err)
	second, err := compile(tools)
	require.NoError(t, err)
	assert.Empty(t, second.Log)
	return first.Image, second.Image
}

func TestAWarmCompilersKernelsRunAndAreChecked(t *testing.T) {
	const source = `__global__ void reverses(int* out, int waits) {
		extern __shared__ int unused[];
		__shared__ int values[64];
		values[threadIdx.x] = __shfl_xor(blockIdx.x * blockDim.x + threadIdx.x, 1) + gridDim.x;
		if (waits) __syncthreads();
		out[blockIdx.x * 64 + threadIdx.x] = values[63 - threadIdx.x];
	}
	__global__ void overruns(int* out) { out[threadIdx.x] = 1; }
	__global__ void shifts(int* out, int count) { struct { unsigned field : 9; } bits{1}; *out = bits.field <<= count; }
	__global__ void narrows(int* out, float x) { *out = make_uchar2(x, 0).x; }`
	want := make([]int32, 128)
	for i := range want {
		want[i] = int32(i^63^1) + 2
	}
	for name, c := range map[string]struct {
		options []string
		checked bool
	}{
		"plain":                               {},
		"checked":                             {checked: true},
		"a macro renames the runtime's state": {options: []string{"-Drunning=renamed"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, image := compileTwice(t, func(tools compiler.Toolchain) (compiler.Result, error) {
				return tools.Program(t.Context(), target, driver.Program{Source: source, File: "mine.hip", Options: c.options, Checked: c.checked})
			})
			launch := func(kernel string, shape hip.Shape, args ...any) ([]int32, error) {
				dev := openWith(t, hip.Options{Checked: c.checked})
				return run(t, dev, load(t, dev, &hip.Code{Image: image}), kernel, shape, len(want), args...)
			}
			got, err := launch("reverses", shape(2, 64), int32(1))
			require.NoError(t, err)
			assert.Equal(t, want, got)
			_, err = launch("shifts", shape(1, 1), int32(40))
			require.ErrorContains(t, err, "the shift at mine.hip:9")
			_, err = launch("narrows", shape(1, 1), float32(300))
			require.ErrorContains(t, err, "the float at mine.hip:10")
			if c.checked {
				_, err = launch("reverses", shape(2, 64), int32(0))
				require.ErrorContains(t, err, "mine.hip:6")
				_, err = launch("overruns", shape(1, 129))
				require.ErrorContains(t, err, "mine.hip:8")
			}
		})
	}
}

func TestAWarmCompilersLibraryRuns(t *testing.T) {
	_, image := compileTwice(t, func(tools compiler.Toolchain) (compiler.Result, error) {
		return tools.Library(t.Context(), target, driver.Library{Checked: true, Files: []driver.SourceFile{{Path: "count.hip", Text: `
			__global__ void count(int* sum) { atomicAdd(sum, __syncthreads_count(threadIdx.x < blockIdx.x)); }
			extern "C" int check() {
				int* sum;
				hipMallocManaged(&sum, 4);
				*sum = 0;
				count<<<4, 10>>>(sum);
				return hipDeviceSynchronize() + *sum;
			}`}}})
	})
	path := filepath.Join(t.TempDir(), "library.so")
	require.NoError(t, os.WriteFile(path, image, 0o700))
	assert.EqualValues(t, 60, call(t, path, "check"))

	manifest, err := codeobject.ReadCPUManifest(image)
	require.NoError(t, err)
	require.Empty(t, manifest.Checks.Refusal)
	assert.Empty(t, manifest.Kernels[0].Checks.Refusal)
}

func TestAWarmCompilerOptimisesKernelsAlike(t *testing.T) {
	cold, warm := compileTwice(t, func(tools compiler.Toolchain) (compiler.Result, error) {
		return tools.Program(t.Context(), target, driver.Program{Source: `__global__ void scale(float* x, float factor, int n) {
			int i = blockIdx.x * blockDim.x + threadIdx.x;
			if (i < n) x[i] *= factor;
		}`})
	})
	sizes := func(image []byte, part string) map[string]uint64 {
		file, err := elf.NewFile(bytes.NewReader(image))
		require.NoError(t, err)
		symbols, err := file.Symbols()
		require.NoError(t, err)
		found := map[string]uint64{}
		for _, symbol := range symbols {
			if strings.Contains(symbol.Name, part) && !strings.Contains(symbol.Name, ".") {
				found[symbol.Name] = symbol.Size
			}
		}
		return found
	}
	require.NotEmpty(t, sizes(warm, "share_state"), "the runtime should be separate")
	loops := sizes(cold, "run_threads")
	require.NotEmpty(t, loops)
	assert.InDeltaMapValues(t, loops, sizes(warm, "run_threads"), 32) // for alignment
}

func TestSpecialFunctionsThatASourceNamesAreKept(t *testing.T) {
	cold, warm := compileTwice(t, func(tools compiler.Toolchain) (compiler.Result, error) {
		return tools.Library(t.Context(), target, driver.Library{Files: []driver.SourceFile{{Path: "special.hip", Text: `
			__global__ void k() {}
			extern "C" int check() { return std::lround(std::hermitef(3, 2) + 1 / std::beta(2, 3) + std::cyl_bessel_j(0, 0)); }`}}})
	})
	for _, image := range [][]byte{cold, warm} {
		path := filepath.Join(t.TempDir(), "library.so")
		require.NoError(t, os.WriteFile(path, image, 0o700))
		assert.EqualValues(t, 40+12+1, call(t, path, "check"))
	}
}

func TestASourceThatEndsPackedIsChecked(t *testing.T) {
	toolkittest.EachCompiler(t, func(t *testing.T) {
		dev := openWith(t, hip.Options{Checked: true})
		code := compile(t, dev, hip.Program{File: "packed.hip", Checked: true, Source: `#pragma pack(1)
			template <class T> struct Tagged { char tag; T value; };
			__global__ void overruns(int* out) { out[sizeof(Tagged<int>)] = 1; }`})
		_, err := run(t, dev, load(t, dev, code), "overruns", shape(1, 1), 5)
		require.ErrorContains(t, err, "write of out[5], 1 past its 5 ints, at packed.hip:3")
	})
}

func TestALibraryThatBeginsPackedIsChecked(t *testing.T) {
	toolkittest.EachCompiler(t, func(t *testing.T) {
		result, err := compiler.Toolchain{}.Library(t.Context(), target, driver.Library{Checked: true, Files: []driver.SourceFile{{Path: "packed.cpp", Text: `#pragma pack(1)
			#include <hip/hip_runtime.h>
			struct Tagged { char tag; int value; };
			__global__ void overruns(int* out) { out[sizeof(Tagged)] = 1; }`}}})
		require.NoError(t, err)
		dev := openWith(t, hip.Options{Checked: true})
		_, err = run(t, dev, load(t, dev, &hip.Code{Image: result.Image}), "overruns", shape(1, 1), 5)
		require.ErrorContains(t, err, "1 past its 5 ints, at packed.cpp:4")
	})
}
