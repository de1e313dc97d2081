package conformance

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/x448/float16"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
)

const signatures = `
#include <hip/hip_fp16.h>
struct Pair { int a; double b; };
extern "C" __global__ void gather(double* out, char c, Pair pair, short s, bool flag, __half h, const float* maybe, size_t n) {
  out[0] = c, out[1] = pair.a, out[2] = pair.b, out[3] = s, out[4] = flag, out[5] = __half2float(h), out[6] = !maybe, out[7] = n;
}
extern "C" __global__ void __launch_bounds__(128) scale(float* x, float by, int n) {
  if (threadIdx.x < n) x[threadIdx.x] *= by;
}`

func TestArgumentsOfEveryKind(t *testing.T) {
	type pair struct {
		A int32
		B float64
	}
	each(t, func(t *testing.T, dev *hip.Device) {
		gather, out := kernel(t, load(t, dev, signatures), "gather"), upload(t, dev, make([]float64, 8))
		require.NoError(t, gather.Launch(one, out, int8(7), pair{-2, 0.5}, int16(-300), true, float16.Fromfloat32(1.5), nil, 1<<40))
		require.Equal(t, []float64{7, -2, 0.5, -300, 1, 1.5, 1, 1 << 40}, download(t, out))
	})
}

func TestBadLaunchesAreRefused(t *testing.T) {
	foreign := upload(t, isolated(t, host.Config{NoSpare: true}), []float32{1})
	each(t, func(t *testing.T, dev *hip.Device) {
		scale := kernel(t, load(t, dev, signatures), "scale")
		x, freed, ints := upload(t, dev, []float32{3}), upload(t, dev, []float32{1}), upload(t, dev, []int32{1})
		require.NoError(t, freed.Free())
		by, n := float32(2), int32(1)
		require.NoError(t, scale.Launch(one, x, by, n))

		type embedding struct{ *hip.Buffer[float32] }
		for want, args := range map[string][]any{
			"expected 3 arguments (float*, float, int), given 2":                                   {x, by},
			"argument 2: expected float (4 bytes), given float64 (8 bytes); convert it to float32": {x, 2.0, n},
			"argument 2: expected float (4 bytes), given int32":                                    {x, n, n},
			"argument 3: expected int (4 bytes), given float32":                                    {x, by, by},
			"argument 3: expected int (4 bytes), given int (8 bytes); convert it to int32":         {x, by, 1},
			"argument 3: expected int (4 bytes), given a buffer of int32":                          {x, by, ints},
			"argument 3: expected int (4 bytes), given nil":                                        {x, by, nil},
			"argument 1: expected float*, given a buffer of int32":                                 {ints, by, n},
			"argument 1: expected float*, given uint64":                                            {uint64(8), by, n},
			"argument 1: expected float*, given []float32":                                         {[]float32{1}, by, n},
			"argument 1: expected float*, given *conformance.embedding":                            {&embedding{x}, by, n},
			"argument 1: expected float*, given a nil buffer":                                      {(*hip.Buffer[float32])(nil), by, n},
			"argument 1: expected float*, but the buffer has been freed":                           {freed, by, n},
			"argument 1: expected float*, but the buffer belongs to another de":                    {foreign, by, n},
		} {
			err := scale.Launch(one, args...)
			require.ErrorContains(t, err, want)
			require.ErrorIs(t, err, driver.InvalidValue)
		}
		for want, shape := range map[string]hip.Shape{
			"block: expected at most 128 threads, given 256": hip.Over(256, 256),
			"given 2048,1,1":        hip.Over(1, 2048),
			"given 0,1,1":           hip.Over(0, 32),
			"given 1,70000,1":       {Grid: hip.Dim3{X: 1, Y: 70000}, Block: hip.Dim3{X: 1}},
			"dynamic shared memory": {Grid: hip.Dim3{X: 1}, Block: hip.Dim3{X: 1}, SharedBytes: 1 << 30},
		} {
			require.ErrorContains(t, scale.Launch(shape, x, by, n), want)
		}
		require.Equal(t, []float32{6}, download(t, x), "only the first launch ran")
	})
}
