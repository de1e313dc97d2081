package array

import "math"

// singleHistogram has the bins of a histogram, for float32 alone. It is indexed by the elements' own
// leading bits, and so fills several times as fast.
type singleHistogram struct {
	// Each holds a count, above the complement of the trailing bits of its least element.
	packed [1 << (32 - trailingBits)]uint64
	// Subnormal numbers have fewer leading bits than a bin needs.
	subnormal histogram
}

const (
	trailingBits = 13
	trailingMask = 1<<trailingBits - 1
)

func (h *singleHistogram) addElements(chunk []byte) {
	const leastNormal = 1 << 23
	for _, bits := range View[uint32](chunk) {
		if bits<<1-1 < leastNormal<<1-1 {
			h.subnormal.add(singleBin(bits, 1))
		}
		b := &h.packed[bits>>trailingBits]
		*b = max(*b, *b&^trailingMask|uint64(^bits&trailingMask)) + 1<<trailingBits
	}
}

// bins yields them in no order, and those of the two signs apart.
func (h *singleHistogram) bins(yield func(bin) bool) {
	for i, b := range h.packed[:] {
		if b == 0 {
			continue
		}
		bits := uint32(i)<<trailingBits | ^uint32(b)&trailingMask
		if exponent := uint8(bits >> 23); exponent != 0 && exponent != 0xFF && !yield(singleBin(bits, int(b>>trailingBits))) {
			return
		}
	}
	h.subnormal.bins(yield)
}

func singleBin(bits uint32, count int) bin {
	return bin{count: count, negative: count * int(bits>>31), least: math.Float64bits(math.Abs(float64(math.Float32frombits(bits))))}
}
