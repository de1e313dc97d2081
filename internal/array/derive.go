package array

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"
)

// Held reads all of a into memory.
func Held(ctx context.Context, a Array) (Array, error) {
	bytes := View[byte](make([]uint64, a.Bytes()/8+1))
	err := a.Each(ctx, func(chunk []byte, first int) error {
		copy(bytes[first*a.Type.Size:], chunk)
		return nil
	})
	a.Read = func(dst []byte, first int) error {
		copy(dst, bytes[first*a.Type.Size:])
		return nil
	}
	return a, err
}

// eachBlock passes the parts of a chunk of floats to use, a block at a time.
func eachBlock(t Type, chunk []byte, use func(block []byte, parts []float64)) {
	room := make([]float64, 2*blockLen)
	for block := range slices.Chunk(chunk, blockLen*t.Size) {
		use(block, decode(room, t, block))
	}
}

// Scaled is an array of floats with each multiplied by factor.
func Scaled(a Array, factor float64) Array {
	return Array{a.Type, a.Shape, func(dst []byte, first int) error {
		if err := a.Read(dst, first); err != nil {
			return err
		}
		eachBlock(a.Type, dst, func(block []byte, parts []float64) {
			for i := range parts {
				parts[i] *= factor
			}
			encodeFloats(block, a.Type, parts)
		})
		return nil
	}}
}

// HasFractions reports whether a holds a finite number that is not whole.
func HasFractions(ctx context.Context, a Array) (bool, error) {
	if a.Type.Exact() {
		return false, nil
	}
	var found atomic.Bool
	err := a.Each(ctx, func(chunk []byte, _ int) error {
		eachBlock(a.Type, chunk, func(_ []byte, parts []float64) {
			if slices.ContainsFunc(parts, func(x float64) bool { return finite(x) && x != math.Trunc(x) }) {
				found.Store(true)
			}
		})
		return nil
	})
	return found.Load(), err
}

var errNotBlank = errors.New("the array holds a value")

// Blank reports whether a has elements, and all are NaN or poison. It takes a few small integers as values, whatever they are.
func Blank(ctx context.Context, a Array) (bool, error) {
	const fewBytes = 4
	if a.Shape.Len() == 0 || a.Type.poisonIsLikely() && a.Bytes() < fewBytes {
		return false, nil
	}
	err := a.Each(ctx, func(chunk []byte, _ int) error {
		room := make([]uint64, 2*blockLen)
		for block := range slices.Chunk(chunk, blockLen*a.Type.Size) {
			if a.Type.Exact() && slices.ContainsFunc(decodeBits(room, a.Type, block), func(bits uint64) bool { return bits != a.Type.poison() }) ||
				!a.Type.Exact() && slices.ContainsFunc(decode(View[float64](room), a.Type, block), func(x float64) bool { return !math.IsNaN(x) }) {
				return errNotBlank
			}
		}
		return nil
	})
	if errors.Is(err, errNotBlank) {
		return false, nil
	}
	return err == nil, err
}

// Sample is evenly spaced stretches of an array. The zero Sample is the whole.
type Sample struct{ width, stride, offset int }

const sampleStretches = 64

// NewSample picks about most of total elements. Where the stretches start depends on choice.
func NewSample(total, most int, choice uint64) Sample {
	s := Sample{width: max(most/sampleStretches, 1), stride: total / sampleStretches}
	if total <= most || s.stride <= s.width {
		return Sample{}
	}
	s.offset = int(choice % uint64(total-(sampleStretches-1)*s.stride-s.width+1))
	return s
}

// Index is the position in the whole array of the sample's nth element.
func (s Sample) Index(n int) int {
	if s == (Sample{}) {
		return n
	}
	return s.offset + n/s.width*s.stride + n%s.width
}

// Of returns the sample's elements of a, which must be readable from any position.
func (s Sample) Of(a Array) Array {
	if s == (Sample{}) {
		return a
	}
	return Array{a.Type, Shape{sampleStretches * s.width}, func(dst []byte, first int) error {
		for len(dst) > 0 {
			count := min(s.width-first%s.width, len(dst)/a.Type.Size)
			if err := a.Read(dst[:count*a.Type.Size], s.Index(first)); err != nil {
				return err
			}
			dst, first = dst[count*a.Type.Size:], first+count
		}
		return nil
	}}
}
