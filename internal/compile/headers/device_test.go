package headers_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

// What the device library computes is tested in the conformance suite. This is about what compiles.
func TestDeviceLibrary(t *testing.T) {
	neighbours, err := os.ReadFile("testdata/neighbours.hip")
	require.NoError(t, err)
	target := driver.Target{Backend: driver.CPU}

	toolkittest.EachCompiler(t, func(t *testing.T) {
		build := func(source string, options ...string) (compile.Result, error) {
			return compile.Toolchain{}.Program(t.Context(), target, driver.Program{Source: source, Options: options})
		}

		t.Run("before the standard library", func(t *testing.T) {
			result, err := build(string(neighbours))
			require.NoError(t, err)
			assert.Empty(t, result.Log)
		})
		t.Run("after the standard library", func(t *testing.T) {
			files := []driver.SourceFile{
				{Path: "neighbours.cc", Text: string(neighbours)},
				{Path: "cuda_host.cc", Text: `#include <vector_types.h>
						inline float fminf(float a, float) { return a; }
						inline float rsqrtf(float a) { return a; }
						inline int max(int a, int) { return a; }`},
			}
			library, err := compile.Toolchain{}.Library(t.Context(), target, driver.Library{Files: files})
			require.NoError(t, err)
			assert.Empty(t, library.Log)
		})
		t.Run("in a kernel's source that includes the host's header", func(t *testing.T) {
			_, err := build("#include <hip/hip_runtime_api.h>\n__global__ void k(hipTextureObject_t) {}")
			require.NoError(t, err)
		})
		t.Run("leaves common names free", func(t *testing.T) {
			_, err := build(`#include <hip/hip_bf16.h>
					#include <hip/hip_cooperative_groups.h>
					extern "C" __global__ void div(T* x) { *x /= N; }
					extern "C" __global__ void index() {}
					extern "C" __global__ void select() {}`, "-DT=float", "-DN=4", "-DM=4", "-DK=4", "-DSIZE=4", "-DReal=double", "-DType=int")
			require.NoError(t, err)
		})
		t.Run("in AMD's dialect", func(t *testing.T) {
			_, err := compile.Toolchain{}.Library(t.Context(), target, driver.Library{Files: []driver.SourceFile{{Path: "amd.hip", Text: `
					#include <hip/hip_bf16.h>
					__global__ void k(float4* v, __half2* h, float2* pair, float* x) {
						v->data += v[1].data;
						*h = 1;
						*pair = __hip_bfloat162(1.f, 2.f);
						__atomic_fetch_add(x, std::floorf(*x), __ATOMIC_RELAXED);
					}
					static_assert(uint2{~0}.y == ~0u && sizeof(double4) == 32 && alignof(double4) == 16);`}}})
			require.NoError(t, err)
		})
		t.Run("refuses by name", func(t *testing.T) {
			for cause, source := range map[string]string{
				"textures and surfaces": "__global__ void k(float* x, unsigned long long t) { *x = tex2D<float>(t, 0, 0); }",
				"surfaces are not":      "__global__ void k(hipSurfaceObject_t s) { surf2Dwrite(1, s, 0, 0); }",
				"tensor cores (mma.h)":  "#include <mma.h>",
				"tensor cores (rocWMMA": "#include <rocwmma/rocwmma.hpp>",
			} {
				_, err := build(source)
				assert.ErrorContains(t, err, cause)
			}
		})
	})
}
