package array

import (
	"context"
	"math"
	"slices"
)

const (
	// A mask is a value at least this large that many elements share, such as -1e4 or -1e9.
	leastMask = 1e3
	// unitScale is the scale of the terms behind a log-probability, a softplus or the like,
	// whose tiny results come from subtracting numbers near 1.
	unitScale = 0.25
	// doubleNoise is what a reference in float64 leaves of a sum that cancels exactly.
	doubleNoise = 1e-9
)

// Scale estimates, from the wanted values alone, how large the terms were that a result
// near zero was computed from. Rounding those terms is the error that such a result may
// have, so the default absolute tolerance is rtol times this.
//
// For sums that cancel, the median magnitude is the answer. It is far too large where small
// values are results in their own right, so it is lowered where the values show that they are.
func Scale(ctx context.Context, want Array) (float64, error) {
	all, err := magnitudesOf(ctx, want)
	m := all.withoutMasks()
	median := m.quantile(0.5)
	if m.quantile(0.95) > 8*m.quantile(0.75) { // even the large values share no scale
		return min(median, m.densityScale(0, 1)), err
	}
	// Among sums of either sign a few tiny ones are to be expected, but not an eighth of them.
	evidence := 1
	if want.Type.Class == Complex || m.hasBothSigns() {
		evidence = m.count()/8 + 1
	}
	return min(median, max(m.densityScale(doubleNoise, evidence), unitScale)), err
}

// withoutMasks drops the largest values for as long as they are one repeated number, well above the rest.
func (m magnitudes) withoutMasks() magnitudes {
	for len(m) > 0 && m[len(m)-1].size() >= leastMask {
		top := m[len(m)-1].size()
		first := slices.IndexFunc(m, func(b bin) bool { return b.size() >= 0.98*top })
		if first == 0 || m[first-1].size() > top/4 || m[first:].count() < max(2, m.count()/64) {
			break
		}
		m = m[:first]
	}
	return m
}

func (m magnitudes) hasBothSigns() bool {
	negative := 0
	for _, b := range m {
		negative += b.negative
	}
	return min(negative, m.count()-negative)*10 > m.count()
}

// densityScale is the largest median that sums which cancel could have, and still come near zero as
// often as these values do. Such sums are spread evenly near zero: the kth least of n is about 2k/n of the
// median. It passes over values below noise, and draws no conclusion from fewer than evidence values.
func (m magnitudes) densityScale(noise float64, evidence int) float64 {
	scale, n, k := math.Inf(1), float64(m.count()), 0
	for _, b := range m {
		if b.size() < noise {
			continue
		}
		if k += b.count; k >= evidence {
			scale = min(scale, b.size()*n/(2*leastExpected(float64(k))))
		}
	}
	return scale
}

// leastExpected is the lowest mean that gives k events once in a thousand tries.
// It is Wilson and Hilferty's approximation to the gamma distribution.
func leastExpected(k float64) float64 {
	const deviations = 3.09
	return max(k*math.Pow(1-1/(9*k)-deviations/(3*math.Sqrt(k)), 3), 0.001)
}
