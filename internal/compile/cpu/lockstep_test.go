package cpu_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

func TestWarpsBehaveAsOnAGPU(t *testing.T) {
	toolkittest.EachCompiler(t, func(t *testing.T) {
		dev := open(t)
		code := compile(t, dev, hip.Program{Source: testdata(t, "lockstep.hip")})
		assert.Empty(t, code.Log)
		module := load(t, dev, code)
		for name, want := range map[string]int32{
			"lanes_join_after_a_branch":              8*8 + 24,
			"lanes_join_before_the_next_pass":        3 * 32,
			"lanes_join_after_a_loop":                8 * (0 + 1 + 2 + 3),
			"lanes_join_after_an_argument":           16,
			"halves_exchange_apart":                  32,
			"volatile_reduction":                     63 * 64 / 2,
			"volatile_scan":                          1,
			"volatile_in_every_form":                 1 << 7,
			"fence_between_lanes":                    100,
			"restricted_memory_changes_at_a_barrier": 12,
			"waits_for_a_later_thread":               5 + 64,
			"lanes_join_in_a_lambda":                 48, "lanes_join_in_a_functor": 48, "lanes_join_between_calls": 48, "lanes_join_after_a_helper_argument": 16,
			"stores_with_no_syncwarp": 136, "stores_with_no_syncwarp_in_a_helper": 136,
			"lock_with_a_flag": 64, "lock_across_statements": 64, "waits_in_every_form": 15,
		} {
			got, err := run(t, dev, module, name, shape(1, 64), 64)
			require.NoError(t, err, name)
			assert.Equal(t, slices.Repeat([]int32{want}, 64), got, name)
		}
		for _, block := range []hip.Dim3{{X: 100, Y: 1, Z: 1}, {X: 24, Y: 7, Z: 1}, {X: 8, Y: 6, Z: 5}, {X: 7, Y: 5, Z: 9}} {
			threads := int(block.X * block.Y * block.Z)
			got, err := run(t, dev, module, "only_some_warps_wait", hip.Shape{Grid: hip.Dim3{X: 1, Y: 1, Z: 1}, Block: block}, threads)
			require.NoError(t, err)
			assert.Equal(t, slices.Repeat([]int32{1}, threads), got, block)
		}
	})
}
