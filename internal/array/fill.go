package array

import "math/rand/v2"

// Filled is an array whose elements all equal value.
func Filled(value Scalar, shape Shape) Array {
	return Array{value.Type, shape, func(dst []byte, _ int) error {
		for done := copy(dst, value.Bytes); done < len(dst); {
			done += copy(dst[done:], dst[:done])
		}
		return nil
	}}
}

// Poison is an array in which Compare finds the elements that were never written.
func Poison(t Type, shape Shape) Array {
	value := Scalar{t, make([]byte, t.Size)}
	encodeBits(value.Bytes, t, []uint64{t.poison(), t.poison()}[:t.parts()])
	return Filled(value, shape)
}

func (t Type) parts() int { return t.Size / t.Part().Size }

// Iota is 0, 1, 2 and so on. Integers wrap round, and floats are rounded.
func Iota(t Type, shape Shape) Array {
	wrap, parts := t.mask(), t.parts()
	if t.Class == Bool {
		wrap = 1
	}
	return generated(t, shape, func(whole []uint64, floats []float64, first int) {
		for i := range whole {
			whole[i] = uint64(first+i) & wrap
		}
		for i := range len(floats) / parts {
			floats[i*parts] = float64(first + i)
		}
	})
}

// Random is uniform: floats in [0, 1), and integers from 0 to their largest.
// It is the same on every machine for one seed and stream.
func Random(t Type, shape Shape, seed uint64, stream int) Array {
	// Numbers of no more digits than the type has cannot round up to 1.
	digits := map[Type]int{{Float, 8}: 53, {Float, 4}: 24, {Float, 2}: 11, {BFloat, 2}: 8, {E4M3, 1}: 4, {E5M2, 1}: 3}[t.Part()]
	unit, largest := 1/float64(uint64(1)<<digits), t.largest()
	return generated(t, shape, func(whole []uint64, floats []float64, first int) {
		source := blockSource(seed, stream, first)
		for i := range whole {
			whole[i] = source.Uint64() & largest
		}
		for i := range floats {
			floats[i] = float64(int64(source.Uint64()>>(64-digits))) * unit
		}
	})
}

// Normal is floats with mean 0 and deviation 1. Like Random, it depends only on the seed and the stream.
func Normal(t Type, shape Shape, seed uint64, stream int) Array {
	return generated(t, shape, func(_ []uint64, floats []float64, first int) {
		source := rand.New(blockSource(seed, stream, first))
		for i := range floats {
			floats[i] = source.NormFloat64()
		}
	})
}

// blockSource gives each block a generator of its own, so that chunks can be made in any order.
func blockSource(seed uint64, stream, first int) *rand.PCG {
	return rand.NewPCG(rand.NewPCG(seed, uint64(stream)).Uint64(), rand.NewPCG(uint64(first), uint64(stream)).Uint64())
}

// generated calls next for each block, with room for whole numbers or for floats.
func generated(t Type, shape Shape, next func(whole []uint64, floats []float64, first int)) Array {
	return Array{t, shape, func(dst []byte, first int) error {
		room := make([]uint64, blockLen*t.parts())
		for ; len(dst) > 0; first += blockLen {
			count := min(blockLen, len(dst)/t.Size)
			if t.Exact() {
				next(room[:count], nil, first)
				encodeBits(dst, t, room[:count])
			} else {
				floats := View[float64](room)[:count*t.parts()]
				next(nil, floats, first)
				encodeFloats(dst, t, floats)
			}
			dst = dst[count*t.Size:]
		}
		return nil
	}}
}

// Of is an array of the given bytes.
func Of(bytes []byte) Array {
	return Array{Type{Uint, 1}, Shape{len(bytes)}, func(dst []byte, first int) error {
		copy(dst, bytes[first:])
		return nil
	}}
}
