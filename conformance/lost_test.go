package conformance

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
)

func TestALostGlobalIsNeverReadAsItsInitialValue(t *testing.T) {
	const source = `
__device__ unsigned total;
extern "C" __global__ void add() { total += 1; }`
	dev := isolated(t, host.Config{})
	poke, closed := kernel(t, load(t, dev, basics), "poke"), newStream(t, dev)
	require.NoError(t, closed.Close(t.Context()))
	total := func(m *hip.Module) *hip.Buffer[uint32] { return must(hip.Global[uint32](m, "total"))(t) }
	own := load(t, dev, source)
	byKernel, byArgument, byHost := total(own), total(load(t, dev, source)), total(load(t, dev, source))
	byAddress, gone := total(load(t, dev, source)), upload(t, dev, []uint32{1})

	require.NoError(t, byHost.Fill(1))
	require.NoError(t, kernel(t, own, "add").Launch(one))
	require.NoError(t, poke.Launch(one, byArgument, int64(0), uint32(1)))
	require.NoError(t, poke.Launch(one, byAddress.Ptr(), int64(0), uint32(1)))
	_ = crash(t, dev, poke)

	require.ErrorIs(t, byHost.CopyFrom(gone), hip.ErrReset)
	require.ErrorContains(t, byHost.On(closed).Fill(0), "closed")
	for name, global := range map[string]*hip.Buffer[uint32]{"kernel": byKernel, "argument": byArgument, "address": byAddress, "host": byHost} {
		t.Run(name, func(t *testing.T) {
			_, err := global.Download(t.Context())
			require.ErrorIs(t, err, hip.ErrReset)
		})
	}
}

func TestEveryKindOfWaitTellsOfLostLaunches(t *testing.T) {
	dev := isolated(t, host.Config{})
	poke, x := kernel(t, load(t, dev, basics), "poke"), upload(t, dev, []uint32{0})
	launched := func() *hip.Stream {
		stream := must(dev.NewStream())(t)
		require.NoError(t, poke.Launch(one.On(stream), x, int64(0), uint32(1)))
		return stream
	}
	seen := launched()
	download(t, x)
	byEvent, byClose := launched(), launched()
	launched()
	culprit := newStream(t, dev)
	require.NoError(t, poke.Launch(one.On(culprit), nil, int64(0), uint32(1)))
	_ = requireFault(t, culprit.Wait(t.Context()), hip.OutOfBounds)

	event := must(dev.NewEvent())(t)
	require.NoError(t, event.Record(byEvent))
	t.Run("event", func(t *testing.T) { require.ErrorIs(t, event.Wait(t.Context()), hip.ErrReset) })
	t.Run("close", func(t *testing.T) { require.ErrorIs(t, byClose.Close(t.Context()), hip.ErrReset) })
	t.Run("default stream", func(t *testing.T) { require.ErrorIs(t, dev.DefaultStream().Wait(t.Context()), hip.ErrReset) })
	t.Run("seen to finish", func(t *testing.T) { require.NoError(t, seen.Wait(t.Context())) })
	require.NoError(t, dev.Wait(t.Context()))
}

func TestReleasingWithAnEndedContextLosesNothing(t *testing.T) {
	dev := isolated(t, host.Config{NoSpare: true})
	dawdle, x := kernel(t, load(t, dev, basics), "dawdle"), upload(t, dev, []uint32{0})
	early, late, pinned := load(t, dev, basics), load(t, dev, basics), must(hip.AllocHost[byte](t.Context(), dev, 1))(t)
	ended, cancel := context.WithCancel(t.Context())
	cancel()

	require.NoError(t, dawdle.Launch(one, x, uint32(1), aMoment))
	require.Equal(t, context.Canceled, early.Unload(ended))
	require.Equal(t, context.Canceled, pinned.Free(ended))
	require.Equal(t, []uint32{1}, download(t, x))
	require.NoError(t, late.Unload(ended))
	require.NoError(t, pinned.Free(ended))
	require.Equal(t, []uint32{1}, download(t, x))
}

func TestAKernelIsNeverSilentlyGivenALostGlobal(t *testing.T) {
	const source = `
__device__ unsigned table;
extern "C" __global__ void prepare() { table = 5; }
extern "C" __global__ void use(unsigned* x) { *x = table; }`
	dev := isolated(t, host.Config{})
	module, poke := load(t, dev, source), kernel(t, load(t, dev, basics), "poke")
	prepare, use := kernel(t, module, "prepare"), kernel(t, module, "use")
	require.NoError(t, prepare.Launch(one))
	require.NoError(t, dev.Wait(t.Context()))
	_ = crash(t, dev, poke)

	x := upload(t, dev, []uint32{0})
	err := use.Launch(one, x)
	require.ErrorIs(t, err, hip.ErrReset)
	require.ErrorContains(t, err, "table")
	require.NoError(t, prepare.Launch(one))
	require.NoError(t, use.Launch(one, x))
	require.Equal(t, []uint32{5}, download(t, x))
}
