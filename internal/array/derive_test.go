package array

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFP8(t *testing.T) {
	for class, codes := range map[Class]map[float64]byte{
		E4M3: {1: 0x38, -448: 0xFE, 464: 0x7E, 465: 0x7F, 0x1p-9: 1, 0x1p-10: 0, 17: 0x58, 19: 0x5A},
		E5M2: {1: 0x3C, 57344: 0x7B, 61440: 0x7C, math.Inf(-1): 0xFC, 0x1p-16: 1, 9: 0x48, 11: 0x4A},
	} {
		format := fp8Formats()[class]
		for value, code := range codes {
			require.Equal(t, code, format.encode(value), "%s %v", class, value)
		}
		for code, value := range format.values {
			require.True(t, math.IsNaN(value) || format.encode(value) == byte(code), "%s %#x", class, code)
		}
		require.True(t, math.IsNaN(format.values[Type{class, 1}.poison()]))
	}
}

func TestNormal(t *testing.T) {
	const count = 300_000
	var sum, squares float64
	for _, x := range View[float64](contents(t, Normal(Type{Float, 8}, Shape{count}, 1, 2))) {
		sum, squares = sum+x, squares+x*x
	}
	require.InDelta(t, 0, sum/count, 0.01)
	require.InDelta(t, 1, squares/count, 0.01)
}

func TestWhereErrorsLie(t *testing.T) {
	const long = 3 * chunkLen
	for where, c := range map[string]struct {
		shape Shape
		wrong func(i int) bool
	}{
		"everywhere":                         {Shape{8, 8}, func(int) bool { return true }},
		"nearly everywhere":                  {Shape{100}, func(i int) bool { return i != 7 }},
		"all in row 3":                       {Shape{8, 8}, func(i int) bool { return i/8 == 3 }},
		"all in column 7":                    {Shape{8, 8}, func(i int) bool { return i%8 == 7 }},
		"all in axis 0 at 1, columns 0 to 1": {Shape{2, 4, 8}, func(i int) bool { return i >= 32 && i%8 < 2 }},
		"the tail: the last 300,000":         {Shape{long}, func(i int) bool { return i >= long-300_000 }},
		"one in every 32, up to [786431]":    {Shape{long}, func(i int) bool { return i%32 == 31 }},
		"scattered from [3] to [83]":         {Shape{100}, func(i int) bool { return i == 3 || i == 4 || i == 83 }},
	} {
		got := make([]byte, c.shape.Len())
		for i := range got {
			if c.wrong(i) {
				got[i] = 1
			}
		}
		a := Of(got)
		a.Shape = c.shape
		verdict, err := Compare(t.Context(), a, Rule{Want: new(Filled(Scalar{a.Type, []byte{0}}, c.shape))})
		require.NoError(t, err)
		require.Equal(t, where, verdict.Where.Describe(c.shape))
	}
}

func TestASampleKnowsItsPlaces(t *testing.T) {
	whole, err := Held(t.Context(), Iota(Type{Int, 4}, Shape{100_003}))
	require.NoError(t, err)
	for choice := range uint64(50) {
		sample := NewSample(100_003, 640, choice*997)
		values := View[int32](contents(t, sample.Of(whole)))
		require.Len(t, values, 640)
		for i, value := range values {
			require.EqualValues(t, sample.Index(i), value)
		}
	}
}
