package cpu_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

func TestRangeChecksHoldAtEveryEdge(t *testing.T) {
	const threads = 3 * 24
	kernels := []struct {
		body   string
		writes func(i, n int) bool
	}{
		{"int i = INDEX; if (i < n) out[i] = 1;", func(i, n int) bool { return i < n }},
		{"unsigned i = INDEX; if (i < n) out[i] = 1;", func(i, n int) bool { return i < n || n < 0 }},
		{"const long i = INDEX; if (i >= n) return; out[i] = 1;", func(i, n int) bool { return i < n }},
		{"int i = INDEX; if (i > 0 && i <= 2 * n - 1) out[i] = 1;", func(i, n int) bool { return i > 0 && i < 2*n }},
		{"int i = INDEX; if (i < n || i > n + 30) { return; } out[i] = 1;", func(i, n int) bool { return i >= n && i <= n+30 }},
		{"int i = INDEX; if (i < n ? 0 : 1) out[i] = 1;", func(i, n int) bool { return i >= n }},
		{"int i = INDEX, m = n--; if (i < n) out[i] = 1;", func(i, n int) bool { return i < n-1 }},
		{"int i = INDEX; if (i < n) for (int j = 0; j < 3; j++) out[i] += j % 2;", func(i, n int) bool { return i < n }},
		{"int i = INDEX; if (i < n) out[i] = threadIdx.x < 24 && blockIdx.x == i / 24;", func(i, n int) bool { return i < n }},
		{"int i = INDEX; if (i < n) out[i] = __lane_id() == i % 24;", func(i, n int) bool { return i < n }},
		{"int i = INDEX; i += 1; if (i < n) out[i - 1] = 1;", func(i, n int) bool { return i < n-1 }},
	}
	var source strings.Builder
	source.WriteString("#define INDEX blockIdx.x * blockDim.x + threadIdx.x\n")
	for k, kernel := range kernels {
		fmt.Fprintf(&source, "__global__ void k%d(int* out, int n) { %s }\n", k, kernel.body)
	}
	toolkittest.EachCompiler(t, func(t *testing.T) {
		dev := open(t)
		module := load(t, dev, compile(t, dev, hip.Program{Source: source.String()}))
		for k, kernel := range kernels {
			for n := -2; n < threads+2; n++ {
				want := make([]int32, threads)
				for i := range want {
					if kernel.writes(i, n) {
						want[i] = 1
					}
				}
				got, err := run(t, dev, module, fmt.Sprint("k", k), shape(3, 24), threads, int32(n))
				require.NoError(t, err)
				if !assert.Equal(t, want, got, "%s with n = %d", kernel.body, n) {
					break
				}
			}
		}
	})
}

// A worker takes several blocks at a time only from a large grid.
func TestBlocksThatRunAsOneCoverTheGridOnce(t *testing.T) {
	const source = `#include <hip/hip_cooperative_groups.h>
	struct Column { __device__ operator int() const { return threadIdx.x; } };
	#define INDEXES int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
	__global__ void joined(int* out, int n) { INDEXES if (x > 0 && x < n && y < 77) out[y * n + x] += abs(x % 5) + 1; }
	__global__ void own_column(int* out, int n) { INDEXES if (x > 0 && x < n && y < 77) out[y * n + x] += threadIdx.x + 1; }
	__global__ void hidden_column(int* out, int n) { INDEXES if (x > 0 && x < n && y < 77) out[y * n + x] += Column{} + 1; }
	struct Start { int column = threadIdx.x; };
	__global__ void initialised_column(int* out, int n) { INDEXES if (x > 0 && x < n && y < 77) { Start start; out[y * n + x] += start.column + 1; } }
	struct Rank { int rank = cooperative_groups::thread_block::thread_rank(); };
	__global__ void ranked(int* out, int n) { INDEXES if (x > 0 && x < n && y < 77) { Rank own; out[y * n + x] += own.rank - threadIdx.y * 5 + 1; } }
	__shared__ int unrelated;
	__global__ void in_step(volatile int* out, int n) { INDEXES if (x > 0 && x < n && y < 77) out[y * n + x] = x % 5 + 1; }
	__global__ void waits(int* out, int n) {
		INDEXES
		if (x > 0 && x < n && y < 77) {
			volatile int passes = 0;
			for (int done = 0; done < 1;) done = ++passes > 256;
			out[y * n + x] += x % 5 + 1;
		}
	}`
	const width, height = 1498, 77
	want := make([]int32, width*height)
	for i := range want {
		if x := i % width; x > 0 {
			want[i] = int32(x%5 + 1)
		}
	}
	dev := open(t)
	module := load(t, dev, compile(t, dev, hip.Program{Source: source}))
	launch := hip.Shape{Grid: hip.Dim3{X: 301, Y: 40, Z: 1}, Block: hip.Dim3{X: 5, Y: 2, Z: 1}}
	for _, kernel := range module.Kernels() {
		got, err := run(t, dev, module, kernel.Name, launch, len(want), int32(width))
		require.NoError(t, err)
		assert.True(t, slices.Equal(want, got), kernel.Label)
	}
}
