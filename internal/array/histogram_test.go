package array

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryWayOfCountingGivesTheSameMagnitudes(t *testing.T) {
	random, single := rand.New(rand.NewPCG(1, 2)), Type{Float, 4}
	for _, count := range []int{maxSorted, maxSorted + 1, minForSingleHistogram + 1} {
		bits := make([]uint32, count) // of every kind of number, often with its neighbours
		for i := range bits {
			bits[i] = random.Uint32() & []uint32{0xFFFFFFFF, 0xC0003FFF, 0x800003FF, 0x80000000}[i%4]
		}
		bits[0], bits[1], bits[2], bits[3] = 0x7F800000, 0x007FFFFF, 0x00800000, 0xFF7FFFFF
		plain := new(histogram)
		eachMagnitude(single, View[byte](bits), plain.add)

		got, err := magnitudesOf(t.Context(), Array{single, Shape{count}, func(dst []byte, first int) error {
			copy(View[uint32](dst), bits[first:])
			return nil
		}})
		require.NoError(t, err)
		require.True(t, slices.Equal(slices.Collect(plain.bins), got), count)
	}
}
