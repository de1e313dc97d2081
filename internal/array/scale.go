package array

import (
	"cmp"
	"context"
	"math"
	"slices"
)

const (
	// A mask is a value at least this large that many elements share, such as -1e4 or -1e9.
	leastMask = 100
	// unitScale is the least scale of the terms behind a log-probability, which is
	// near zero because numbers near 1 or larger were subtracted.
	unitScale = 0.25
	// doubleNoise is what a reference in float64 leaves of a sum that cancels exactly.
	doubleNoise = 1e-9
)

// Scale is how large the terms are that a result near zero was computed from. Rounding those
// terms is the error that such a result may have, so the default absolute tolerance is rtol times this.
type Scale struct {
	Main float64
	// Small, unless it is zero, applies instead to the values up to SmallUpTo, which lie decades below the rest.
	Small, SmallUpTo float64
}

// ScaleOf estimates a Scale from the wanted values alone. For sums that cancel, and for most
// functions of them, the median magnitude is the answer. It is far too large where small values
// are results in their own right, so it is lowered where the values clearly show that they are.
func ScaleOf(ctx context.Context, want Array) (Scale, error) {
	all, err := magnitudesOf(ctx, want)
	m := all.withoutMasks(want.Shape.Len())
	if len(m) == 0 && len(all) > 0 { // all else is zero
		return Scale{Main: unitScale}, err
	}
	return m.scale(want.Type.Class == Complex), err
}

// ScaleOfOne is the Scale of an array whose elements all equal s.
func ScaleOfOne(s Scalar) Scale {
	var parts [2]float64
	decode(parts[:], s.Type, s.Bytes)
	if size := math.Hypot(parts[0], parts[1]); finite(size) {
		return Scale{Main: size}
	}
	return Scale{}
}

func (m magnitudes) scale(isComplex bool) Scale {
	median, large := m.quantile(0.5), m.quantile(0.95)
	if len(m) > 0 && m.negative() == m.count() && median < 1e3 { // log-probabilities
		return Scale{Main: min(median, max(unitScale, median/32))}
	}
	// Sums of either sign often differ in scale from row to row, so they need a wider range to be told apart.
	wide := 100.0
	if isComplex || m.hasBothSigns() {
		wide = 1000
	}
	if large > 8*m.quantile(0.75) && large > wide*median {
		return Scale{Main: min(median, m.densityScale())}
	}
	if small := m.belowGap(); small != nil {
		own := small.scale(isComplex)
		return Scale{Main: median, Small: min(median, cmp.Or(own.Small, own.Main)), SmallUpTo: 2 * small.quantile(1)}
	}
	return Scale{Main: median}
}

// withoutMasks drops the largest values for as long as they are one repeated number, well above
// the rest. elements also counts the zeros.
func (m magnitudes) withoutMasks(elements int) magnitudes {
	for len(m) > 0 && m[len(m)-1].size() >= leastMask {
		top := m[len(m)-1].size()
		near := func(share float64) int { return slices.IndexFunc(m, func(b bin) bool { return b.size() >= share*top }) }
		first := near(0.8) // a mask may have been added to a score
		if m[first:].count() < 8 {
			first = near(0.98) // so few can be that close by chance
		}
		count, needed := m[first:].count(), max(2, elements/64)
		if top >= 1e8 {
			needed = 1
		} else if m[first:].negative() == count { // a few equal peaks, as of a spectrum, are no mask
			needed = 2
		}
		if count < needed || count == elements || first > 0 && m[first-1].size() > top/4 {
			break
		}
		m = m[:first]
	}
	return m
}

// belowGap returns the values under the highest gap of two decades, if they are a population of their
// own. A few sums that happen to cancel are none, nor is a tail, nor the noise of sums that cancel exactly.
func (m magnitudes) belowGap() magnitudes {
	upTo := make([]int, len(m)) // how many values there are up to each bin
	total, median := 0, m.quantile(0.5)
	for i, b := range m {
		total += b.count
		upTo[i] = total
	}
	for i, within := len(m)-1, len(m)-1; i >= 0; i-- {
		for m[within].size() > 100*m[i].size() {
			within--
		}
		if few := upTo[i] < max(2, total/64); few && (i == len(m)-1 || m[i+1].size() < 1e7*m[i].size()) {
			// A few values count only below a gap that is too wide for chance.
			continue
		}
		// The gap need not be quite empty: the upper values may cancel too.
		if within == len(m)-1 || upTo[i] > total/2 || upTo[within] > upTo[i]+upTo[i]/8 {
			continue
		}
		small := m[:i+1]
		size := small.quantile(0.5)
		singleNoise := small.hasBothSigns() && size < 1e-3 && size > 1e-8*median
		if size < doubleNoise || singleNoise || small.quantile(0.75) > 30*small.quantile(0.25) {
			return nil
		}
		return small
	}
	return nil
}

func (m magnitudes) negative() (count int) {
	for _, b := range m {
		count += b.negative
	}
	return count
}

func (m magnitudes) hasBothSigns() bool {
	return min(m.negative(), m.count()-m.negative())*10 > m.count()
}

// densityScale is the largest median that sums which cancel could have, and still come near zero as
// often as these values do. Such sums are spread evenly near zero: the kth least of n is about 2k/n of the
// median.
func (m magnitudes) densityScale() float64 {
	scale, n, k := math.Inf(1), float64(m.count()), 0
	for _, b := range m {
		k += b.count
		scale = min(scale, b.size()*n/(2*leastExpected(float64(k))))
	}
	return scale
}

// leastExpected is the lowest mean that gives k events once in a thousand tries.
// It is Wilson and Hilferty's approximation to the gamma distribution.
func leastExpected(k float64) float64 {
	const deviations = 3.09
	return max(k*math.Pow(1-1/(9*k)-deviations/(3*math.Sqrt(k)), 3), 0.001)
}
