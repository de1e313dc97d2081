package conformance

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
)

func TestTheCPUDeviceRunsUnorderedWorkInTheUnluckyOrder(t *testing.T) {
	dev := isolated(t, host.Config{Backend: hip.CPU, Checked: true, NoSpare: true})
	module, first, second, written := load(t, dev, basics), newStream(t, dev), newStream(t, dev), must(dev.NewEvent())(t)
	poke, peek := kernel(t, module, "poke"), kernel(t, module, "peek")
	read := func(ordered bool) uint32 {
		x, out := upload(t, dev, []uint32{1}), upload(t, dev, []uint32{0})
		require.NoError(t, dev.Wait(t.Context()))
		require.NoError(t, poke.Launch(one.On(first), x, int64(0), uint32(2)))
		if ordered {
			require.NoError(t, written.Record(first))
			require.NoError(t, second.After(written))
		}
		require.NoError(t, peek.Launch(one.On(second), out, x, int64(0)))
		return download(t, out)[0]
	}
	require.EqualValues(t, 2, read(true))
	// Work is delayed only for so long, and a busy machine can stop this test for longer.
	require.Contains(t, []uint32{read(false), read(false), read(false)}, uint32(1))
}
