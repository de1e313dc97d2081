package array

import (
	"context"
	"math"
	"slices"
)

// histogram sorts magnitudes by their exponent and their first ten bits.
type histogram [1 << 11]*[1 << 10]bin

type bin struct {
	count, negative int
	least           uint64 // bits of a float64, which order as it does
}

func (b bin) size() float64 { return math.Float64frombits(b.least) }

func (h *histogram) add(other bin) {
	exponent := other.least >> 52 % uint64(len(h))
	if h[exponent] == nil {
		h[exponent] = new([1 << 10]bin)
	}
	b := &h[exponent][other.least>>42%(1<<10)]
	if b.count == 0 || other.least < b.least {
		b.least = other.least
	}
	b.count, b.negative = b.count+other.count, b.negative+other.negative
}

// magnitudes holds the non-zero, finite |elements| of an array, in rising order. So that
// one pass finds them, those within 0.1% of each other may count as the least of them.
type magnitudes []bin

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

func (m magnitudes) count() (total int) {
	for _, b := range m {
		total += b.count
	}
	return total
}

// quantile is the magnitude that this share of the others lies below, or 0 if there are none.
func (m magnitudes) quantile(share float64) float64 {
	rank := int(math.Ceil(share*float64(m.count()-1) - 0.5))
	for _, b := range m {
		if rank -= b.count; rank < 0 {
			return b.size()
		}
	}
	return 0
}

func magnitudesOf(ctx context.Context, a Array) (magnitudes, error) {
	// Making and merging a histogram costs as much as filling it with a chunk, so each worker keeps one.
	idle := make(chan *histogram, maxWorkers)
	err := a.Each(ctx, func(chunk []byte, _ int) error {
		var h *histogram
		select {
		case h = <-idle:
		default:
			h = new(histogram)
		}
		h.addElements(a.Type, chunk)
		idle <- h
		return nil
	})
	close(idle)
	all := <-idle
	if all == nil {
		return nil, err
	}
	for part := range idle {
		for b := range part.bins {
			all.add(b)
		}
	}
	return slices.Collect(all.bins), err
}

func (h *histogram) addElements(t Type, chunk []byte) {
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
				h.add(bin{count: 1, negative: int(math.Float64bits(value) >> 63), least: math.Float64bits(size)})
			}
		}
	}
}
