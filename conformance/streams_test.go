package conformance

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
)

func TestDefaultStreamIsOrderedWithOthers(t *testing.T) {
	each(t, func(t *testing.T, dev *hip.Device) {
		dawdle := kernel(t, load(t, dev, basics), "dawdle")
		x, stream := upload(t, dev, []uint32{0}), newStream(t, dev)
		require.NoError(t, dawdle.Launch(one.On(stream), x, uint32(1), aMoment))
		require.Equal(t, []uint32{1}, download(t, x))
		require.NoError(t, dawdle.Launch(one, x, uint32(2), aMoment))
		require.Equal(t, []uint32{2}, download(t, x.On(stream)))
	})
}

func TestEvents(t *testing.T) {
	each(t, func(t *testing.T, dev *hip.Device) {
		dawdle := kernel(t, load(t, dev, basics), "dawdle")
		x, first, second := upload(t, dev, []uint32{0}), newStream(t, dev), newStream(t, dev)
		start, end := must(dev.NewEvent())(t), must(dev.NewEvent())(t)
		_, err := end.Since(t.Context(), start)
		require.ErrorIs(t, err, driver.InvalidHandle)

		began := time.Now()
		require.NoError(t, start.Record(first))
		require.NoError(t, dawdle.Launch(one.On(first), x, uint32(1), aMoment))
		require.NoError(t, end.Record(first))
		require.NoError(t, second.After(end))
		require.Equal(t, []uint32{1}, download(t, x.On(second)))
		require.True(t, must(end.Done(t.Context()))(t))

		elapsed := must(end.Since(t.Context(), start))(t)
		require.Greater(t, elapsed, time.Millisecond, "the kernel lies between the events")
		require.Less(t, elapsed, time.Since(began))
		require.NoError(t, start.Close())
		require.NoError(t, end.Close())
		require.ErrorIs(t, end.Record(nil), driver.InvalidHandle)
	})
}

func TestALoneLaunchRunsWithoutAWait(t *testing.T) {
	each(t, func(t *testing.T, dev *hip.Device) {
		poke := kernel(t, load(t, dev, basics), "poke")
		flag := must(hip.AllocHost[uint32](t.Context(), dev, 1))(t)
		defer flag.Free(context.Background())
		require.NoError(t, poke.Launch(one, flag, int64(0), uint32(1)))
		require.Eventually(t, func() bool { return flag.Data[0] == 1 }, time.Minute, time.Millisecond)
		require.Eventually(t, func() bool { return must(dev.DefaultStream().Done(t.Context()))(t) }, time.Minute, time.Millisecond)
	})
}

func TestManyGoroutines(t *testing.T) {
	each(t, func(t *testing.T, dev *hip.Device) {
		fold := kernel(t, load(t, dev, basics), "fold")
		results, wants := make([]uint32, 8), make([]uint32, 8)
		var group errgroup.Group
		for g := range results {
			x, stream := upload(t, dev, []uint32{0}), newStream(t, dev)
			group.Go(func() error {
				for i := range uint32(3000) {
					wants[g] = wants[g]*31 + i + uint32(g)
					if err := fold.Launch(one.On(stream), x, i+uint32(g), int32(1)); err != nil {
						return err
					}
					if i%700 == 0 {
						if err := stream.Wait(t.Context()); err != nil {
							return err
						}
					}
				}
				return x.On(stream).DownloadTo(t.Context(), results[g:g+1])
			})
		}
		require.NoError(t, group.Wait())
		require.Equal(t, wants, results)
	})
}

func TestCooperativeGridHasALimit(t *testing.T) {
	const source = `
#include <hip/hip_cooperative_groups.h>
extern "C" __global__ void census(unsigned* arrived, unsigned* sawAll) {
  atomicAdd(arrived, 1u);
  cooperative_groups::this_grid().sync();
  if (atomicAdd(arrived, 0u) == gridDim.x * blockDim.x) atomicAdd(sawAll, 1u);
}`
	each(t, func(t *testing.T, dev *hip.Device) {
		census := kernel(t, load(t, dev, source), "census")
		counts := upload(t, dev, []uint32{0, 0})
		threads := must(census.Occupancy(t.Context(), 64, 0))(t) * 64
		shape := hip.Over(threads, 64)
		shape.Cooperative = true
		require.NoError(t, census.Launch(shape, counts, counts.Slice(1, 2)))
		require.Equal(t, []uint32{uint32(threads), uint32(threads)}, download(t, counts))

		shape.Grid.X++
		require.ErrorIs(t, census.Launch(shape, counts, counts), driver.CooperativeTooLarge)
	})
}

func TestWhatWasWaitedForIsDone(t *testing.T) {
	bothModes(t, func(t *testing.T, dev *hip.Device) {
		dawdle, x := kernel(t, load(t, dev, basics), "dawdle"), upload(t, dev, []uint32{0})
		waited, other, event := newStream(t, dev), newStream(t, dev), must(dev.NewEvent())(t)
		require.NoError(t, event.Record(waited))
		require.NoError(t, event.Wait(t.Context()))
		require.NoError(t, dawdle.Launch(one.On(other), x, uint32(1), 10*aMoment))
		require.True(t, must(event.Done(t.Context()))(t))
		require.True(t, must(waited.Done(t.Context()))(t))
	})
}
