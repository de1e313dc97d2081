package compile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
)

func TestVariablesAreUnusedOnlyIfNoCodeNamesOne(t *testing.T) {
	for source, want := range map[string]bool{
		"__device__ int n; __global__ void k(int* x) { __shared__ int s[32]; s[threadIdx.x] = 1; __syncthreads(); *x = s[1]; }": true,
		"__device__ int n; __global__ void k(int* x) { *x = n++; }":                                                             false,
		"__device__ __noinline__ int f() { static int n; return n++; } __global__ void k(int* x) { *x = f(); }":                 false,
		"__constant__ int c; __global__ void k(int* x) { *x = c; }":                                                             false,
		`__global__ void k(int* x) { asm volatile("{.global .u32 n; atom.global.inc.u32 %0, [n], 9;}" : "=r"(*x)); }`:           false,
	} {
		result, err := Toolchain{Checked: true}.Program(t.Context(), targets[1], driver.Program{Source: source})
		requireCompiled(t, err)
		file, err := codeobject.Read(result.Image)
		require.NoError(t, err)
		assert.Equal(t, want, file.Objects[0].VariablesUnused, source)
	}
}
