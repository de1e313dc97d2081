package conformance

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
)

// kernelRig is what the test of one kernel works with.
type kernelRig struct {
	*testing.T
	*rand.Rand
	dev    *hip.Device
	module *hip.Module
	kernel *hip.Kernel
}

// kernelChecks compare kernels, by name, with plain references.
type kernelChecks map[string]func(kernelRig)

// kernelSuites has the checks of each file in testdata.
var kernelSuites = map[string]kernelChecks{
	"kernels/reductions.hip": reductionChecks,
	"kernels/ordering.hip":   orderingChecks,
	"kernels/matrices.hip":   matrixChecks,
	"kernels/learning.hip":   learningChecks,
	"kernels/grids.hip":      gridChecks,
	"kernels/simulation.hip": simulationChecks,
	"device/sweeps.hip":      sweepChecks,
}

func TestKernels(t *testing.T) { each(t, checkKernels) }

func checkKernels(t *testing.T, dev *hip.Device) {
	for file, checks := range kernelSuites {
		t.Run(filepath.Base(file), func(t *testing.T) {
			module := loadTestdata(t, dev, file)
			require.Len(t, module.Kernels(), len(checks), "every kernel has a check")
			for name, check := range checks {
				t.Run(name, func(t *testing.T) { check(newKernelRig(t, dev, module, name)) })
			}
		})
	}
}

func testdataProgram(t *testing.T, file string) hip.Program {
	path := filepath.Join("testdata", file)
	return hip.Program{Source: string(must(os.ReadFile(path))(t)), File: path}
}

func loadTestdata(t *testing.T, dev *hip.Device, file string) *hip.Module {
	code := must(dev.Compile(t.Context(), testdataProgram(t, file)))(t)
	return must(dev.Load(t.Context(), code))(t)
}

func newKernelRig(t *testing.T, dev *hip.Device, module *hip.Module, name string) kernelRig {
	return kernelRig{T: t, Rand: rand.New(rand.NewPCG(1, 2)), dev: dev, module: module, kernel: kernel(t, module, name)}
}

// launch passes a Go int as a C int.
func (r kernelRig) launch(shape hip.Shape, args ...any) {
	r.Helper()
	for i, arg := range args {
		if n, ok := arg.(int); ok {
			args[i] = int32(n)
		}
	}
	require.NoError(r, r.kernel.Launch(shape, args...))
}

// blocksOf is a one-dimensional shape.
func blocksOf(blocks, threads, sharedBytes int) hip.Shape {
	shape := hip.Over(blocks*threads, threads)
	shape.SharedBytes = sharedBytes
	return shape
}

// tilesOver covers a rectangle with blocks of 16 by 16.
func tilesOver(width, height int) hip.Shape {
	return hip.Shape{Grid: hip.Dim3{X: uint32(width+15) / 16, Y: uint32(height+15) / 16}, Block: hip.Dim3{X: 16, Y: 16}}
}

func put[T any](r kernelRig, values []T) *hip.Buffer[T] { return upload(r.T, r.dev, values) }
func zeroed[T any](r kernelRig, n int) *hip.Buffer[T]   { return put(r, make([]T, n)) }

type plainNumber interface {
	uint8 | int32 | float32 | float64
}

func tabulate[T any](n int, at func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = at(i)
	}
	return values
}

func mapped[From, To any](values []From, convert func(From) To) []To {
	return tabulate(len(values), func(i int) To { return convert(values[i]) })
}

// uniform draws n numbers from low up to high.
func uniform[T plainNumber](r kernelRig, n int, low, high float64) []T {
	return tabulate(n, func(int) T { return T(low + (high-low)*r.Float64()) })
}

func sumOver[T plainNumber](n int, term func(i int) T) (sum T) {
	for i := range n {
		sum += term(i)
	}
	return sum
}

func totalOf[T plainNumber](values []T) T {
	return sumOver(len(values), func(i int) T { return values[i] })
}

func dotOf(a, b []float32) float64 {
	return sumOver(len(a), func(i int) float64 { return float64(a[i]) * float64(b[i]) })
}

// requireNear allows an error of tolerance times the largest wanted magnitude.
func requireNear[T float32 | float64](r kernelRig, want []float64, got []T, tolerance float64) {
	r.Helper()
	require.Len(r, got, len(want))
	largest := 0.0
	for _, w := range want {
		largest = max(largest, math.Abs(w))
	}
	for i, w := range want {
		require.InDelta(r, w, float64(got[i]), tolerance*largest, "element %d", i)
	}
}
