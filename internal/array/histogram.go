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

const (
	// Counting is limited by the cores, and is quickest on chunks that stay in their caches.
	maxCounters = 16
	// Sorting this many elements is quicker than making a histogram's rows.
	maxSorted = 4096
	// From this many on, a singleHistogram repays its size.
	minForSingleHistogram = 1 << 23
)

func magnitudesOf(ctx context.Context, a Array) (magnitudes, error) {
	if a.Shape.Len() <= maxSorted {
		return sortedMagnitudes(ctx, a)
	}
	all := new(histogram)
	if a.Type == (Type{Float, 4}) && a.Shape.Len() >= minForSingleHistogram {
		err := gather(ctx, a, all, (*singleHistogram).addElements, (*singleHistogram).bins)
		return slices.Collect(all.bins), err
	}
	add := func(h *histogram, chunk []byte) { eachMagnitude(a.Type, chunk, h.add) }
	err := gather(ctx, a, all, add, (*histogram).bins)
	return slices.Collect(all.bins), err
}

// gather has each worker add its chunks to a histogram of its own, and then adds the bins of those to all.
func gather[H any](ctx context.Context, a Array, all *histogram, add func(*H, []byte), bins func(*H, func(bin) bool)) error {
	idle := make(chan *H, maxCounters)
	err := a.each(ctx, chunkLen, maxCounters, func(chunk []byte, _ int) error {
		var h *H
		select {
		case h = <-idle:
		default:
			h = new(H)
		}
		add(h, chunk)
		idle <- h
		return nil
	})
	close(idle)
	var merges sync.WaitGroup
	var mu sync.Mutex
	for h := range idle {
		merges.Go(func() {
			found := slices.Collect(func(yield func(bin) bool) { bins(h, yield) })
			mu.Lock()
			defer mu.Unlock()
			for _, b := range found {
				all.add(b)
			}
		})
	}
	merges.Wait()
	return err
}

// sortedMagnitudes is for an array of one chunk.
func sortedMagnitudes(ctx context.Context, a Array) (m magnitudes, err error) {
	sizes := make([]uint64, 0, a.Shape.Len()) // with the sign as the lowest bit
	err = a.Each(ctx, func(chunk []byte, _ int) error {
		eachMagnitude(a.Type, chunk, func(b bin) { sizes = append(sizes, b.least<<1|uint64(b.negative)) })
		return nil
	})
	slices.Sort(sizes)
	m = make(magnitudes, 0, len(sizes))
	for _, size := range sizes {
		if len(m) == 0 || m[len(m)-1].least>>42 != size>>1>>42 {
			m = append(m, bin{least: size >> 1})
		}
		m[len(m)-1].count++
		m[len(m)-1].negative += int(size & 1)
	}
	return m, err
}

// eachMagnitude passes each element that is finite and not zero to use, as a bin of its own.
func eachMagnitude(t Type, chunk []byte, use func(bin)) {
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
				use(bin{count: 1, negative: int(math.Float64bits(value) >> 63), least: math.Float64bits(size)})
			}
		}
	}
}
