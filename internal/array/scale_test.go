package array

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// A sample is what a float64 reference wants, and what a right kernel gets in float32.
type sample struct {
	want []float64
	got  []float32
}

func (s *sample) add(want float64, got float32) {
	s.want, s.got = append(s.want, want), append(s.got, got)
}

func (s sample) wrong(t *testing.T) int {
	want := ofBytes(Type{Float, 8}, View[byte](s.want))
	scale, err := ScaleOf(t.Context(), want)
	require.NoError(t, err)
	rtol := f32.DefaultRtol()
	verdict, err := Compare(t.Context(), ofBytes(f32, View[byte](s.got)), Rule{Want: &want, Rtol: rtol, Atol: rtol * scale.Main, SmallAtol: rtol * scale.Small, SmallUpTo: scale.SmallUpTo})
	require.NoError(t, err)
	return verdict.Wrong
}

// dot is a sum of signed products, added one after another.
func dot(random *rand.Rand, size float64) (want float64, got float32) {
	for range 512 {
		a, b := float32(size*random.NormFloat64()), float32(random.NormFloat64())
		want, got = want+float64(a)*float64(b), got+float32(a*b)
	}
	return want, got
}

func logSoftmax(random *rand.Rand, rows, classes int, spread float64) (s sample) {
	for range rows {
		logits := make([]float32, classes)
		for i := range logits {
			logits[i] = float32(spread * random.NormFloat64())
		}
		top, sum, roundedSum := slices.Max(logits), 0.0, float32(0)
		for _, x := range logits {
			sum, roundedSum = sum+math.Exp(float64(x)-float64(top)), roundedSum+float32(math.Exp(float64(x-top)))
		}
		for _, x := range logits {
			s.add(float64(x)-float64(top)-math.Log(sum), x-(top+float32(math.Log(float64(roundedSum)))))
		}
	}
	return s
}

func TestTheDefaultTolerance(t *testing.T) {
	each := func(n int, value func(*rand.Rand, int) (float64, float32)) func(*rand.Rand) sample {
		return func(random *rand.Rand) (s sample) {
			for i := range n {
				s.add(value(random, i))
			}
			return s
		}
	}
	masked := func(every int, masks ...float64) func(*rand.Rand, int) (float64, float32) {
		return func(random *rand.Rand, i int) (float64, float32) {
			want, got := dot(random, 0.05)
			if i%every != 0 {
				mask := masks[i%len(masks)]
				return want + mask, got + float32(mask)
			}
			return want, got
		}
	}
	ofSum := func(f func(float64) float64) func(*rand.Rand, int) (float64, float32) {
		return func(random *rand.Rand, _ int) (float64, float32) {
			want, got := dot(random, 3)
			return f(want), float32(f(float64(got)))
		}
	}
	exactly := func(x float64) (float64, float32) { return x, float32(x) }
	for name, c := range map[string]struct {
		draw func(*rand.Rand) sample
		// An error of this size, in the element nearest to zero, must be found.
		found float32
	}{
		"sums":            {each(500, func(r *rand.Rand, _ int) (float64, float32) { return dot(r, 1) }), 1e-2},
		"three sums":      {each(3, func(r *rand.Rand, _ int) (float64, float32) { return dot(r, 1000) }), 20},
		"rectified sums":  {each(500, func(r *rand.Rand, _ int) (float64, float32) { w, g := dot(r, 1000); return max(w, 0), max(g, 0) }), 10},
		"GELU of sums":    {each(1000, ofSum(func(x float64) float64 { return x / 2 * (1 + math.Erf(x/math.Sqrt2)) })), 1e-2},
		"leaky sums":      {each(1000, ofSum(func(x float64) float64 { return max(x, x/100) })), 1e-2},
		"squared sums":    {each(1000, ofSum(func(x float64) float64 { return x * x })), 1},
		"zeros and masks": {each(200, func(_ *rand.Rand, i int) (float64, float32) { return exactly([]float64{0, -1e4, -1e4}[i%3]) }), 1e-3},
		"half masked":     {each(200, masked(2, -1e9)), 1e-3},
		"mostly masked":   {each(200, masked(100, -1e4)), 1e-3},
		"two masks":       {each(200, masked(5, -1e9, -3e38)), 1e-3},
		"log-softmax":     {func(r *rand.Rand) sample { return logSoftmax(r, 64, 100, 20) }, 1e-3},
		"naive softplus": {each(500, func(_ *rand.Rand, i int) (float64, float32) {
			e := math.Exp(float64(i-250) / 12)
			return math.Log1p(e), float32(math.Log(float64(1 + float32(e))))
		}), 1e-4},
		"twenty decades": {each(200, func(r *rand.Rand, _ int) (float64, float32) { return exactly(math.Pow(10, 20*r.Float64()-10)) }), 1e-8},
		"two populations": {each(200, func(r *rand.Rand, i int) (float64, float32) {
			return exactly(r.NormFloat64() * []float64{1, 1e9, 1e9}[i%3])
		}), 1e-2},
		"some sums cancel exactly": {each(200, func(r *rand.Rand, i int) (float64, float32) {
			want, got := dot(r, 1000)
			if i%3 == 0 {
				return 1e-12 * r.NormFloat64(), float32(float64(got) - want)
			}
			return want, got
		}), 10},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(10) {
				s := c.draw(rand.New(rand.NewPCG(seed, 1)))
				require.Zero(t, s.wrong(t), "rounding passes, with seed %d", seed)
				least := slices.MinFunc(s.want, func(a, b float64) int { return cmp.Compare(math.Abs(a), math.Abs(b)) })
				s.got[slices.Index(s.want, least)] += c.found
				require.Equal(t, 1, s.wrong(t), "an error fails, with seed %d", seed)
			}
		})
	}
}

func TestOneSmallValueAmongHugeOnesIsCompared(t *testing.T) {
	require.Equal(t, 1, sample{[]float64{1e9, 1.5e9, -2e9, 0.25}, []float32{1e9, 1.5e9, -2e9, 0}}.wrong(t))
}

func TestSmallValuesBesideMasksAreCompared(t *testing.T) {
	for _, small := range []float64{0.25, 1e-6} {
		s := sample{[]float64{-1e9, -1e9, -1e9, small, 3 * small}, []float32{-1e9, -1e9, -1e9, 0, float32(3.01 * small)}}
		require.Equal(t, 2, s.wrong(t))
	}
}
