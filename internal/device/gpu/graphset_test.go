package gpu

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
)

func TestOnlyGraphsThatAreBuiltUseUpAStreamsAllowance(t *testing.T) {
	set := (&device{state: &state{graphs: map[driver.Stream]*graphSet{}}}).graphsOf(1)
	sequence := func(kernel uint64) []driver.Launch {
		return slices.Repeat([]driver.Launch{{Function: &driver.Function{Handle: kernel}}}, longestGraph)
	}
	for range 100 {
		set.countSequence(sequence(1000))
	}
	owned := 0
	for kernel := range uint64(100) {
		var key graphKey
		for range timesSeenForDedicated {
			require.Zero(t, key.kernels)
			key = set.keyFor(sequence(kernel + 1))
		}
		if key.kernels != 0 {
			set.add(key, &graph{})
			owned++
		}
	}
	require.Equal(t, maxDedicatedNodes/longestGraph, owned)
}
