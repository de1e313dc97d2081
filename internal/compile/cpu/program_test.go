package cpu_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	compiler "github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/compile/cpu"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

const declarations = `
#define MAKE(name, value) extern "C" __global__ void name(int* out) { *out = value; }
MAKE(made, 1)
struct Pair { char c; double d; };
struct Opaque;
extern "C" __global__ void typed(int* out, char c, const Pair* pairs, Pair p, unsigned short, Opaque* = nullptr, const float* __restrict__ = nullptr) { *out = c + p.c; }
static __global__ void internal(int* out) { *out = 2; }
namespace a { namespace { __global__ void hidden(int* out) { *out = 3; } }
  extern "C" { void __global__ __launch_bounds__(64, 2) bounded(int* out) { __shared__ int s[10]; s[*out] = 4; __syncthreads(); *out = s[0]; } }
  __constant__ int table[3] = {5, 6, 7}, other;
}
static __device__ int counter = 8;
template <class T> __device__ T zero = 0;
template <class T, int N = 1, class... Rest> __global__ void generic(int* out, typename T::type x, Rest... rest) { *out = N + x + (0 + ... + rest); }
struct Traits { using type = short; };
template <class T> __global__ void special(int* out) { *out = 0; }
template <> __global__ void special<float>(int* out) { *out = 9; }
template __global__ void special<char>(int*);
__global__ void reads(int* out) { *out = counter + a::table[1]; }
__global__ void nothing(void) {}
__global__ void sum(int* sum, Pair Pair) { *sum = Pair.c + (__func__[0] == 's'); }
__device__ __noinline__ int helper() { return 1; }
`

func TestDescribesAndRunsEveryKindOfKernel(t *testing.T) {
	toolkittest.EachCompiler(t, func(t *testing.T) {
		dev := open(t)
		const generic = "generic<Traits, 2, int, long>"
		code := compile(t, dev, hip.Program{Source: declarations, Names: []string{"&internal", generic, "&a::table", "zero<double>"}})
		assert.Empty(t, code.Log)
		module := load(t, dev, code)

		kernels := map[string]codeobject.Kernel{}
		for _, kernel := range module.Kernels() {
			kernels[kernel.Label] = kernel
		}
		assert.Len(t, kernels, 11)
		assert.Equal(t, 64, kernels["bounded"].MaxThreads)
		assert.Equal(t, 40, kernels["bounded"].StaticShared)
		typed := kernels["typed"].Params
		require.Len(t, typed, 7)
		for i, offset := range []int{0, 8, 16, 24, 40, 48, 56} {
			assert.Equal(t, offset, typed[i].Offset)
		}
		assert.Equal(t, codeobject.Type{Kind: codeobject.Named, Size: 16, Spelling: "Pair"}, typed[2].Elem)
		assert.Equal(t, codeobject.Type{Kind: codeobject.Uint, Size: 2, Spelling: "unsigned short"}, typed[4].Type)
		assert.Equal(t, "const float*", typed[6].Spelling)

		var globals []string
		for _, global := range module.Globals() {
			globals = append(globals, global.Label)
		}
		assert.ElementsMatch(t, []string{"a::table", "a::other", "counter", "zero<double>"}, globals)
		counter, err := hip.Global[int32](module, "counter")
		require.NoError(t, err)
		require.NoError(t, counter.Upload(t.Context(), []int32{100}))

		type pair struct {
			C int8
			D float64
		}
		for name, c := range map[string]struct {
			want int32
			args []any
		}{
			"made": {1, nil}, "&internal": {2, nil}, "bounded": {4, nil}, "special<float>": {9, nil}, "reads": {106, nil},
			generic: {1112, []any{int16(10), int32(100), int64(1000)}},
			"typed": {-3, []any{int8(-5), nil, pair{C: 2}, uint16(0), nil, nil}},
			"sum":   {8, []any{pair{C: 7}}},
		} {
			got, err := run(t, dev, module, name, shape(1, 1), 1, c.args...)
			require.NoError(t, err, name)
			assert.Equal(t, c.want, got[0], name)
		}
	})
}

func TestDynamicSharedMemoryInEverySpelling(t *testing.T) {
	const source = `
extern __shared__ int global[];
extern "C" { extern __shared__ int global[]; }
template <class T> __device__ T* memory() { extern __shared__ __align__(16) unsigned char bytes[]; return (T*)bytes; }
extern "C" __global__ void k(int* out) {
  extern volatile __shared__ int rows[][2];
  __shared__ extern int same[];
  global[threadIdx.x] = threadIdx.x + 1;
  __syncthreads();
  if (threadIdx.x == 0) out[0] = memory<int>()[1], out[1] = rows[1][0], out[2] = ((int*)&same)[3];
}`
	toolkittest.EachCompiler(t, func(t *testing.T) {
		dev := open(t)
		module := load(t, dev, compile(t, dev, hip.Program{Source: source}))
		assert.Zero(t, module.Kernels()[0].StaticShared)
		launch := shape(1, 4)
		launch.SharedBytes = 16
		got, err := run(t, dev, module, "k", launch, 3)
		require.NoError(t, err)
		assert.Equal(t, []int32{2, 3, 4}, got)

		_, err = run(t, dev, module, "k", shape(1, 4), 3)
		assert.ErrorContains(t, err, "asked for 0 bytes")
	})
}

func TestReferenceParametersAndMissingReturns(t *testing.T) {
	const source = `
struct Totals { int sum, first; };
__device__ __noinline__ int forgets_to_return(int* p) { for (int i = 0; i < 2; i++) ++*p; }
extern "C" __global__ void k(Totals& totals) {
  if (threadIdx.x == 0) forgets_to_return(&totals.first);
  __syncthreads();
  atomicAdd(&totals.sum, totals.first);
}`
	toolkittest.EachCompiler(t, func(t *testing.T) {
		dev := open(t)
		got, err := run(t, dev, load(t, dev, compile(t, dev, hip.Program{Source: source})), "k", shape(1, 4), 2)
		require.NoError(t, err)
		assert.Equal(t, []int32{8, 2}, got)
	})
}

func TestOptionsAndHeaders(t *testing.T) {
	folder := filepath.Join(t.TempDir(), `a "quoted" folder`)
	require.NoError(t, os.Mkdir(folder, 0o700))
	beside := filepath.Join(folder, "beside.h")
	require.NoError(t, os.WriteFile(beside, []byte("#define BESIDE 1\r\n"), 0o600))
	program := driver.Program{
		File:    filepath.Join(folder, "k.hip"),
		Headers: map[string]string{"sub/memory.h": "#define MEMORY 10"},
		Source: "\ufeff" + `#include "beside.h"
#include <sub/memory.h>
__global__ void k(int* out, float a, float b) { out[0] = BESIDE + MEMORY + N; out[1] = a * a - b != 0; }`,
		Options: []string{"-D", "N=100", "-DT=float", "--fmad=false", "-O3", "-std=c++11", "--gpu-architecture=sm_80", "--use_fast_math"},
	}
	toolkittest.EachCompiler(t, func(t *testing.T) {
		output, err := compiler.Toolchain{}.Program(t.Context(), target, program)
		require.NoError(t, err)
		assert.Contains(t, output.Read, beside)

		dev := open(t)
		a := float32(1.1)
		got, err := run(t, dev, load(t, dev, &hip.Code{Image: output.Image}), "k", shape(1, 1), 2, a, float32(a*a))
		require.NoError(t, err)
		assert.Equal(t, []int32{111, 0}, got)
	})
}

func TestSomeHeadersNeedNoInclude(t *testing.T) {
	const source = `namespace cg = cooperative_groups;
__global__ void k(int* out) { *out = __half2float(__float2half(3.f)) + cg::this_thread_block().size(); }`
	toolkittest.EachCompiler(t, func(t *testing.T) {
		dev := open(t)
		got, err := run(t, dev, load(t, dev, compile(t, dev, hip.Program{Source: source})), "k", shape(1, 1), 1)
		require.NoError(t, err)
		assert.Equal(t, []int32{4}, got)
	})
}

func TestErrorsNameTheirCause(t *testing.T) {
	const barrier = "__global__ void k(int* out) {\n  int t = threadIdx.x;\n  __syncthreads();\n  out[t] = missing;\n}"
	toolkittest.EachCompiler(t, func(t *testing.T) {
		dev := open(t)
		for want, program := range map[string]hip.Program{
			"mine.hip:4":          {Source: barrier},
			"mine.hip:2":          {Source: "__global__ void k() {\n ) }"},
			"inner.h:2":           {Source: `#include "inner.h"`, Headers: map[string]string{"inner.h": "\nint x = ;"}},
			"inline PTX":          {Source: `__global__ void k(int* p) { asm volatile("mov.u32 %0, %laneid;" : "=r"(*p)); }`},
			"dynamic parallelism": {Source: `__global__ void a() {} __global__ void b() { a<<<1, 1>>>(); }`},
			"needs __shared__":    {Source: `__global__ void k(int* p) { __attribute__((shared)) int x; *p = x; }`},
			"undefined_helper":    {Source: `__device__ int undefined_helper(); __global__ void k(int* p) { *p = undefined_helper(); }`},
			"nowhere":             {Source: "", Names: []string{"nowhere<int>"}},
			"is neither":          {Source: "__device__ void f() {}", Names: []string{"f"}},
			"--no-such-option":    {Source: "", Options: []string{"--no-such-option"}},
			"unknown target":      {Source: "", Options: []string{"--offload-arch=z80"}},
		} {
			program.File = "mine.hip"
			_, err := dev.Compile(t.Context(), program)
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), os.TempDir()+"/hiploader-")
		}
	})
}

func TestNoCompilerIsUnavailable(t *testing.T) {
	t.Setenv("CXX", "")
	t.Setenv("PATH", t.TempDir())
	_, err := cpu.New(target)
	var unavailable *driver.UnavailableError
	require.ErrorAs(t, err, &unavailable)
	assert.Contains(t, unavailable.Remedy, "g++")
}

func TestAMistakeCostsTwoCompilesAtMost(t *testing.T) {
	toolkittest.NeedPrograms(t, "g++")
	const kernel = `__global__ void k(float4* out) {
		__shared__ float s[64];
		s[threadIdx.x] = out->x;
		__syncthreads();
		%s
	}`
	folder := t.TempDir()
	counter := filepath.Join(folder, "g++")
	require.NoError(t, os.WriteFile(counter, []byte(`#!/bin/sh
for file; do
  case "$file" in *rewritten.ii) echo >> "$file.count"; echo "$(wc -l < "$file.count") compiles" >&2;; esac
done
exec g++ "$@"
`), 0o700))
	t.Setenv("CXX", counter)
	for mistake, want := range map[string]string{
		"out->y = s[0]; }\nint x = typo; {": "1 compiles",
		"out->y = typo;":                    "2 compiles",
		"out->q = 1;":                       "2 compiles",
		"half h = 1; out->y = h + typo;":    "2 compiles",
	} {
		_, err := open(t).Compile(t.Context(), hip.Program{Source: fmt.Sprintf(kernel, mistake)})
		var failure *driver.CompileError
		require.ErrorAs(t, err, &failure)
		assert.Contains(t, failure.Log, want, mistake)
	}
}
