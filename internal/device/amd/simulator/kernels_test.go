package simulator

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

// bench is the scenario kernels, loaded on a simulated GPU.
type bench struct {
	*testing.T
	dev    *hip.Device
	module *hip.Module
}

func newBench(t *testing.T, options ...string) bench {
	_, err := toolkit.ROCm()
	toolkittest.Need(t, err)
	source, err := os.ReadFile("../../../compile/rtc/testdata/scenarios.hip")
	require.NoError(t, err)
	dev, err := hip.New(t.Context(), func(context.Context) (driver.Device, error) { return newDevice(), nil }, hip.Options{})
	require.NoError(t, err)
	code, err := dev.Compile(t.Context(), hip.Program{
		Source:  string(source),
		Names:   []string{"&f1", "N1::N2::f2", "f3<int>", "f3<double>", "&V1", "&N1::N2::V2"},
		Options: options,
	})
	require.NoError(t, err)
	module, err := dev.Load(t.Context(), code)
	require.NoError(t, err)
	return bench{t, dev, module}
}

func upload[T any](b bench, values ...T) *hip.Buffer[T] {
	buffer, err := hip.Upload(b.Context(), b.dev, values)
	require.NoError(b, err)
	return buffer
}

// run launches a kernel, and returns what is then in out.
func run[T any](b bench, out *hip.Buffer[T], name string, shape hip.Shape, args ...any) []T {
	kernel, err := b.module.Kernel(name)
	require.NoError(b, err)
	require.NoError(b, kernel.Launch(shape, args...))
	values, err := out.Download(b.Context())
	require.NoError(b, err)
	return values
}

var one = hip.Over(1, 1)

func TestArithmetic(t *testing.T) {
	b := newBench(t)
	out, x, y := upload[float32](b, 0, 0, 0), upload[float32](b, 2, 4, 6), upload[float32](b, 0.5, 1, 2)
	for name, want := range map[string][]float32{"add": {2.5, 5, 8}, "sub": {1.5, 3, 4}, "mul": {1, 4, 12}} {
		assert.Equal(t, want, run(b, out, name, hip.Over(3, 3), out, x, y), name)
	}
}

func TestGridStrideLoop(t *testing.T) {
	const n = 1000
	var values, want []float32
	for i := range n {
		values, want = append(values, 1.618+float32(i)), append(want, 2*(1.618+float32(i)))
	}
	b := newBench(t)
	out, x := upload(b, make([]float32, n)...), upload(b, values...)
	assert.Equal(t, want, run(b, out, "strided_add", hip.Over(256, 128), out, x, x, uint64(n)))
}

func TestNameExpressionsAndVariables(t *testing.T) {
	b := newBench(t)
	for name, value := range map[string]int32{"&V1": 100, "&N1::N2::V2": 200} {
		variable, err := hip.Global[int32](b.module, name)
		require.NoError(t, err)
		require.NoError(t, variable.Upload(t.Context(), []int32{value}))
	}
	out := upload[int32](b, 0)
	for name, want := range map[string]int32{"&f1": 110, "N1::N2::f2": 220, "f3<int>": 4, "f3<double>": 8, "answer": 42} {
		assert.Equal(t, []int32{want}, run(b, out, name, one, out), name)
	}
}

func TestPtrdiff(t *testing.T) {
	for value, want := range map[string]uint32{"0": 1 << 4, "1": 2 << 4} {
		b := newBench(t, "-D__HIPRTC_PTRDIFF_T_IS_LONG_LONG__="+value)
		out := upload[uint32](b, 0)
		assert.Equal(t, []uint32{want}, run(b, out, "ptrdiff_kind", one, out, int32(4)))
	}
}

func TestPaddingBetweenArguments(t *testing.T) {
	type pair struct {
		Wide   float64
		Narrow int32
	}
	b := newBench(t)
	out := upload[int32](b, 0, 0, 0, 0)
	assert.Equal(t, []int32{7, 70000, 9, 300}, run(b, out, "padded", one, uint8(7), out, int32(70000), pair{0.5, 9}, uint16(300)))
}
