package array

import (
	"math"

	"github.com/x448/float16"
)

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

func convert[To, From number](dst []To, src []From) {
	dst = dst[:len(src)]
	for i, value := range src {
		dst[i] = To(value)
	}
}

// decode widens elements into dst, two numbers for each complex one. As uint64,
// a signed integer keeps its sign in two's complement.
func decode[To float64 | uint64](dst []To, t Type, src []byte) []To {
	part := t.Part()
	dst = dst[:len(src)/part.Size]
	switch part {
	case Type{Int, 1}:
		convert(dst, View[int8](src))
	case Type{Int, 2}:
		convert(dst, View[int16](src))
	case Type{Int, 4}:
		convert(dst, View[int32](src))
	case Type{Int, 8}:
		convert(dst, View[int64](src))
	case Type{Uint, 1}, Type{Bool, 1}:
		convert(dst, src)
	case Type{Uint, 2}:
		convert(dst, View[uint16](src))
	case Type{Uint, 4}:
		convert(dst, View[uint32](src))
	case Type{Uint, 8}:
		convert(dst, View[uint64](src))
	case Type{Float, 4}:
		convert(dst, View[float32](src))
	case Type{Float, 8}:
		convert(dst, View[float64](src))
	case Type{Float, 2}:
		for i, half := range View[float16.Float16](src) {
			dst[i] = To(half.Float32())
		}
	case Type{BFloat, 2}:
		for i, upper := range View[uint16](src) {
			dst[i] = To(math.Float32frombits(uint32(upper) << 16))
		}
	case Type{E4M3, 1}, Type{E5M2, 1}:
		format := fp8Formats()[part.Class]
		for i, code := range src {
			dst[i] = To(format.values[code])
		}
	}
	return dst
}

// decodeBits returns the bits of each part.
func decodeBits(dst []uint64, t Type, src []byte) []uint64 {
	return decode(dst, Type{Uint, t.Part().Size}, src)
}

// encodeBits stores the low bits of each word as a part.
func encodeBits(dst []byte, t Type, src []uint64) {
	switch t.Part().Size {
	case 1:
		convert(dst, src)
	case 2:
		convert(View[uint16](dst), src)
	case 4:
		convert(View[uint32](dst), src)
	case 8:
		copy(View[uint64](dst), src)
	}
}

// encodeFloats rounds each number to a part of a floating-point type.
func encodeFloats(dst []byte, t Type, src []float64) {
	halves := View[uint16](dst)
	switch t.Part() {
	case Type{Float, 8}:
		copy(View[float64](dst), src)
	case Type{Float, 4}:
		convert(View[float32](dst), src)
	case Type{Float, 2}:
		for i, value := range src {
			halves[i] = float16.Fromfloat32(math.Float32frombits(roundToOdd(value))).Bits()
		}
	case Type{BFloat, 2}:
		for i, value := range src {
			bits := roundToOdd(value)
			halves[i] = uint16((bits + 0x7FFF + bits>>16&1) >> 16) // to nearest, ties to even
		}
	case Type{E4M3, 1}, Type{E5M2, 1}:
		format := fp8Formats()[t.Class]
		for i, value := range src {
			dst[i] = format.encode(value)
		}
	}
}

// roundToOdd gives the bits of a float32 that can be rounded again without the
// error that rounding twice to nearest makes.
func roundToOdd(value float64) uint32 {
	rounded := float64(float32(value))
	bits := math.Float32bits(float32(value))
	switch {
	case math.Abs(rounded) > math.Abs(value):
		return (bits - 1) | 1
	case math.Abs(rounded) < math.Abs(value):
		return bits | 1
	}
	return bits
}
