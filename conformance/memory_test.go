package conformance

import (
	"bytes"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
)

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(data)
	return data
}

func TestCopiesOfEverySize(t *testing.T) {
	each(t, func(t *testing.T, dev *hip.Device) {
		for _, n := range []int{0, 1, 4096, 64 << 10, 64<<10 + 1, 256<<10 + 1, 4<<20 - 3, 70<<20 + 5} {
			want := noise(n)
			source := slices.Clone(want)
			buffer := upload(t, dev, source)
			clear(source)
			require.True(t, bytes.Equal(want, download(t, buffer)), "%d bytes", n)
		}
	})
}

func TestCopyOverFourGiB(t *testing.T) {
	if os.Getenv("LOADER_TEST_LARGE") == "" {
		t.Skip("needs 9 GiB of memory: set LOADER_TEST_LARGE=1")
	}
	values := make([]uint64, 1<<29+12345)
	for i := range values {
		values[i] = uint64(i) * 0x9e3779b97f4a7c15
	}
	buffer := upload(t, isolated(t, host.Config{NoSpare: true}), values)
	clear(values)
	require.NoError(t, buffer.DownloadTo(t.Context(), values))
	for i, value := range values {
		if value != uint64(i)*0x9e3779b97f4a7c15 {
			t.Fatalf("element %d is %#x", i, value)
		}
	}
}

func TestSlicesFillsAndViews(t *testing.T) {
	each(t, func(t *testing.T, dev *hip.Device) {
		buffer := upload(t, dev, []uint16{1, 2, 3, 4, 5, 6})
		require.NoError(t, buffer.Slice(0, 2).CopyFrom(buffer.Slice(4, 6)))
		require.NoError(t, buffer.Slice(3, 4).Fill(1))
		require.Equal(t, []uint16{5, 6, 3, 0x101, 5, 6}, download(t, buffer))
		require.Equal(t, []uint32{0x101<<16 | 3}, download(t, must(hip.View[uint32](buffer.Slice(2, 4)))(t)))

		_, err := hip.View[uint32](buffer.Slice(1, 3))
		require.ErrorContains(t, err, "not whole elements")
		require.ErrorContains(t, buffer.Slice(0, 3).CopyFrom(buffer.Slice(2, 5)), "overlap")
		require.ErrorContains(t, buffer.Upload(t.Context(), []uint16{1}), "has 6 elements")
	})
}

func TestPinnedMemory(t *testing.T) {
	each(t, func(t *testing.T, dev *hip.Device) {
		poke := kernel(t, load(t, dev, basics), "poke")
		for range 2 { // the second reuses the first's pages
			pinned := must(hip.AllocHost[uint32](t.Context(), dev, 4))(t)
			require.Equal(t, make([]uint32, 4), pinned.Data)
			copy(pinned.Data, []uint32{1, 2})
			buffer := upload(t, dev, pinned.Data[:2])
			require.NoError(t, buffer.DownloadTo(t.Context(), pinned.Data[2:]))
			require.NoError(t, poke.Launch(one, pinned, int64(0), uint32(9)))
			require.NoError(t, dev.Wait(t.Context()))
			require.Equal(t, []uint32{9, 2, 1, 2}, pinned.Data)
			require.NoError(t, pinned.Free(t.Context()))
			require.NoError(t, pinned.Free(t.Context()))
		}
	})
}

func TestBadAllocations(t *testing.T) {
	each(t, func(t *testing.T, dev *hip.Device) {
		_, err := hip.Alloc[float64](t.Context(), dev, 1<<50)
		require.ErrorIs(t, err, driver.OutOfMemory)
		_, err = hip.Alloc[float64](t.Context(), dev, -1)
		require.ErrorIs(t, err, driver.InvalidValue)
		_, err = hip.Alloc[string](t.Context(), dev, 1)
		require.ErrorContains(t, err, "cannot hold string")
		require.Equal(t, []int32{7}, download(t, upload(t, dev, []int32{7})))
	})
}

func TestFreedMemoryIsNotReusedWhileAKernelHasIt(t *testing.T) {
	each(t, func(t *testing.T, dev *hip.Device) {
		dawdle := kernel(t, load(t, dev, basics), "dawdle")
		slow, quick := newStream(t, dev), newStream(t, dev)
		first := must(hip.Alloc[uint32](t.Context(), dev, 1))(t)
		require.NoError(t, dawdle.Launch(one.On(slow), first, uint32(1), aMoment))
		require.NoError(t, first.Free())

		second := must(hip.Alloc[uint32](t.Context(), dev, 1))(t).On(quick)
		defer second.Free()
		require.NotEqual(t, first.Ptr(), second.Ptr())
		require.NoError(t, second.Upload(t.Context(), []uint32{2}))
		require.NoError(t, dev.Wait(t.Context()))
		require.Equal(t, []uint32{2}, download(t, second))
	})
}

func TestUseAfterClose(t *testing.T) {
	dev := isolated(t, host.Config{})
	buffer := upload(t, dev, []int32{1})
	pinned := must(hip.AllocHost[int32](t.Context(), dev, 1))(t)
	pinned.Data[0] = 5
	require.NoError(t, dev.Close())

	_, err := buffer.Download(t.Context())
	require.ErrorIs(t, err, hip.ErrClosed)
	require.Equal(t, []int32{5}, pinned.Data)
	require.NoError(t, pinned.Free(t.Context()))
}

// The pools lie above the drivers, and the CPU device can be filled without touching memory that others need.
func TestPooledMemoryIsGivenBackBeforeAnAllocationFails(t *testing.T) {
	const piece = 256 << 20
	for _, checked := range []bool{false, true} {
		dev := isolated(t, host.Config{Backend: hip.CPU, Checked: checked, NoSpare: true})
		alloc := func(bytes int) (*hip.Buffer[byte], error) { return hip.Alloc[byte](t.Context(), dev, bytes) }
		must(alloc(int(dev.Info().MemoryBytes) - 3*piece - piece/2))(t)
		pieces := []*hip.Buffer[byte]{must(alloc(piece))(t), must(alloc(piece))(t), must(alloc(piece))(t)}
		_, err := alloc(piece)
		require.ErrorIs(t, err, driver.OutOfMemory)

		require.NoError(t, pieces[0].Free())
		require.NoError(t, pieces[1].Slice(0, 1).Fill(0)) // so that this one is still in use when it is freed
		require.NoError(t, pieces[1].Free())
		must(alloc(2 * piece))(t)
	}
}

func TestMissingValuesAreRefused(t *testing.T) {
	each(t, func(t *testing.T, dev *hip.Device) {
		ctx, x, event := t.Context(), upload(t, dev, []int32{1}), must(dev.NewEvent())(t)
		for _, none := range []*hip.Buffer[int32]{nil, {}} {
			require.ErrorIs(t, x.CopyFrom(none), driver.InvalidValue)
			require.ErrorIs(t, none.CopyFrom(x), driver.InvalidValue)
			require.ErrorIs(t, none.Fill(0), driver.InvalidValue)
			require.ErrorIs(t, none.Upload(ctx, nil), driver.InvalidValue)
			_, err := none.Download(ctx)
			require.ErrorIs(t, err, driver.InvalidValue)
			_, err = hip.View[byte](none)
			require.ErrorIs(t, err, driver.InvalidValue)
			require.NoError(t, none.Free())
		}
		for _, none := range []*hip.HostBuffer[int32]{nil, {}} {
			require.NoError(t, none.Free(ctx))
		}
		require.ErrorIs(t, dev.DefaultStream().After(nil), driver.InvalidHandle)
		_, err := event.Since(ctx, nil)
		require.ErrorIs(t, err, driver.InvalidHandle)
		_, err = dev.Load(ctx, nil)
		require.ErrorIs(t, err, driver.InvalidValue)
	})
}
