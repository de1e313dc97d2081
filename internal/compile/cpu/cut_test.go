package cpu_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

const asFibers = "--no-split-barriers"

// results runs every kernel on three blocks of 64 threads, in two shapes.
func results(t *testing.T, dev *hip.Device, module *hip.Module, args ...any) map[string][]int32 {
	all := map[string][]int32{}
	for _, kernel := range module.Kernels() {
		for _, block := range []hip.Dim3{{X: 64, Y: 1, Z: 1}, {X: 16, Y: 4, Z: 1}} {
			got, err := run(t, dev, module, kernel.Name, hip.Shape{Grid: hip.Dim3{X: 3, Y: 1, Z: 1}, Block: block, SharedBytes: 256}, 3*64, args...)
			require.NoError(t, err, kernel.Label)
			assert.NotEqual(t, make([]int32, len(got)), got, kernel.Label)
			all[kernel.Label] = append(all[kernel.Label], got...)
		}
	}
	require.NotEmpty(t, all)
	return all
}

// executions says how each kernel runs.
func executions(module *hip.Module) map[string]string {
	all := map[string]string{}
	for _, kernel := range module.Kernels() {
		all[kernel.Label] = kernel.Execution
	}
	return all
}

func isCut(execution string) bool { return strings.HasPrefix(execution, "as loops") }

func testdata(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(text)
}

func TestEachKernelIsCutOrSaysWhyNot(t *testing.T) {
	source := testdata(t, "cut.hip") + testdata(t, "uncut.hip")
	reasons := map[string]string{
		"condition_differs_by_thread": "threads may differ in the `for` around a barrier",
		"shadows":                     "the name t has two meanings",
		"shadows_a_constant":          "the name Scale has two meanings",
		"captures":                    "add is made from a lambda and outlives a barrier",
		"jumps":                       "it uses goto",
		"destructor":                  "the compiler found that its types do not allow a cut",
	}
	toolkittest.EachCompiler(t, func(t *testing.T) {
		dev := open(t)
		code := compile(t, dev, hip.Program{Source: source})
		assert.Empty(t, code.Log)
		cut := load(t, dev, code)
		for name, execution := range executions(cut) {
			if reason := reasons[name]; reason != "" {
				assert.Contains(t, execution, "as fibers, because "+reason, name)
			} else {
				assert.True(t, isCut(execution), "%s runs %s", name, execution)
			}
		}
		fibers := load(t, dev, compile(t, dev, hip.Program{Source: source, Options: []string{asFibers}}))
		assert.Equal(t, results(t, dev, fibers, int32(5)), results(t, dev, cut, int32(5)))
	})
}

func TestKernelsThatCouldMisleadTheCut(t *testing.T) {
	toolkittest.EachCompiler(t, func(t *testing.T) {
		dev := open(t)
		module := load(t, dev, compile(t, dev, hip.Program{Source: testdata(t, "hazards.hip")}))
		table := struct{ Items [4]int32 }{[4]int32{10, 20, 30, 40}}
		for _, kernel := range module.Kernels() {
			args := []any{int32(5), table}[:len(kernel.Params)-1]
			got, err := run(t, dev, module, kernel.Name, shape(1, 64), 64, args...)
			require.NoError(t, err, kernel.Label)
			assert.Equal(t, slices.Repeat([]int32{1}, 64), got, "%s, run %s", kernel.Label, kernel.Execution)
		}
	})
}

func TestWarningsDoNotStopACut(t *testing.T) {
	const source = `
		[[deprecated]] __device__ int old(int x) { return x; }
		template <class Number> __device__ Number indirect(Number x) { return old(x); }
		__global__ void warned(int* out, int n) {
			if (n < 9 & n) out[threadIdx.x] = indirect(1);
			__syncthreads();
			out[threadIdx.x] += 1 << (threadIdx.x + 32);
		}
		struct Counter { int* count; __device__ ~Counter() { ++*count; } };
		__global__ void needs_a_second_compile(int* out) { Counter c{out}; __syncthreads(); }`
	toolkittest.EachCompiler(t, func(t *testing.T) {
		dev := open(t)
		module := load(t, dev, compile(t, dev, hip.Program{Source: source}))
		assert.True(t, isCut(executions(module)["warned"]), executions(module))
		got, err := run(t, dev, module, "warned", shape(1, 4), 4, int32(5))
		require.NoError(t, err)
		assert.Equal(t, []int32{1, 1, 1, 1}, got)
	})
}
