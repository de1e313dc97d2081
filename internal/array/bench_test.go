package array

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkJudging times the two passes over a result that is close to what is wanted, but not equal.
func BenchmarkJudging(b *testing.B) {
	want, err := Held(b.Context(), Normal(Type{Float, 4}, Shape{1 << 23}, 1, 1))
	require.NoError(b, err)
	got, err := Held(b.Context(), Scaled(want, 1+1e-6))
	require.NoError(b, err)
	b.Run("scale", func(b *testing.B) {
		for b.Loop() {
			_, err := ScaleOf(b.Context(), want)
			require.NoError(b, err)
		}
	})
	b.Run("compare", func(b *testing.B) {
		for b.Loop() {
			verdict, err := Compare(b.Context(), got, Rule{Want: &want, Rtol: 1e-4, Atol: 1e-4, Poisoned: true})
			require.NoError(b, err)
			require.Zero(b, verdict.Wrong)
		}
	})
}
