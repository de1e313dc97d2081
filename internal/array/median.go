package array

import (
	"context"
	"math"
	"slices"
	"sync"
)

// histogram sorts magnitudes by their exponent and their first ten bits.
type histogram [1 << 11]*[1 << 10]bin

type bin struct {
	count int
	least uint64 // bits of a float64, which order as it does
}

func (h *histogram) add(count int, bits uint64) {
	exponent := bits >> 52 % uint64(len(h))
	if h[exponent] == nil {
		h[exponent] = new([1 << 10]bin)
	}
	b := &h[exponent][bits>>42%(1<<10)]
	if b.count == 0 || bits < b.least {
		b.least = bits
	}
	b.count += count
}

// bins yields those that are not empty, in order.
func (h *histogram) bins(yield func(bin) bool) {
	for _, row := range h {
		for i := 0; row != nil && i < len(row); i++ {
			if row[i].count > 0 && !yield(row[i]) {
				return
			}
		}
	}
}

func (h *histogram) at(rank int) float64 {
	for b := range h.bins {
		if rank -= b.count; rank < 0 {
			return math.Float64frombits(b.least)
		}
	}
	return 0
}

// MedianMagnitude is the median of the non-zero, finite |elements|, or 0 if
// there are none. So that one pass finds it, elements that are within 0.1% of
// each other may count as the least of them.
func MedianMagnitude(ctx context.Context, a Array) (float64, error) {
	var (
		mu    sync.Mutex
		all   *histogram
		count int
	)
	err := a.Each(ctx, func(chunk []byte, _ int) error {
		part, added := magnitudes(a.Type, chunk)
		mu.Lock()
		defer mu.Unlock()
		if count += added; all == nil {
			all = part
			return nil
		}
		for b := range part.bins {
			all.add(b.count, b.least)
		}
		return nil
	})
	if err != nil || count == 0 {
		return 0, err
	}
	low, high := all.at((count-1)/2), all.at(count/2)
	return low + (high-low)/2, nil
}

func magnitudes(t Type, chunk []byte) (h *histogram, count int) {
	h = new(histogram)
	var room [2 * blockLen]float64
	for block := range slices.Chunk(chunk, blockLen*t.Size) {
		values := decode(room[:], t, block)
		if t.Class == Complex {
			values = values[:len(values)/2]
			for i := range values {
				values[i] = math.Hypot(room[2*i], room[2*i+1])
			}
		}
		for _, value := range values {
			if size := math.Abs(value); size > 0 && size <= math.MaxFloat64 {
				h.add(1, math.Float64bits(size))
				count++
			}
		}
	}
	return h, count
}
