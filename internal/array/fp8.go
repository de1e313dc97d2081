package array

import (
	"math"
	"slices"
	"sync"
)

// fp8 is one of the Open Compute Project's two 8-bit formats, which NVIDIA's GPUs use.
type fp8 struct {
	values [256]float64
	// largest is the code of the largest finite value. The next stands for all that is larger.
	largest int
}

var fp8Formats = sync.OnceValue(func() map[Class]*fp8 {
	e4m3, e5m2 := newFP8(3, 7, 0x7E), newFP8(2, 15, 0x7B)
	e5m2.values[0x7C], e5m2.values[0xFC] = math.Inf(1), math.Inf(-1) // E4M3 has no infinity
	return map[Class]*fp8{E4M3: e4m3, E5M2: e5m2}
})

func newFP8(fractionBits, bias, largest int) *fp8 {
	f := &fp8{largest: largest}
	for code := range 0x80 {
		exponent, fraction := code>>fractionBits, code&(1<<fractionBits-1)
		if exponent > 0 {
			fraction += 1 << fractionBits
		}
		value := math.Ldexp(float64(fraction), max(exponent, 1)-bias-fractionBits)
		if code > largest {
			value = math.NaN()
		}
		f.values[code], f.values[code|0x80] = value, -value
	}
	return f
}

// encode rounds to the nearest, and a tie to even.
func (f *fp8) encode(value float64) byte {
	if math.IsNaN(value) {
		return 0x7F
	}
	size, finite := math.Abs(value), f.values[:f.largest+1]
	code, exact := slices.BinarySearch(finite, size)
	if !exact {
		above := 2*finite[f.largest] - finite[f.largest-1]
		if code <= f.largest {
			above = finite[code]
		}
		if middle := (finite[code-1] + above) / 2; size < middle || size == middle && code%2 == 1 {
			code--
		}
	}
	if math.Signbit(value) {
		code |= 0x80
	}
	return byte(code)
}
