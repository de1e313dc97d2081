package conformance

import (
	"context"
	"encoding/binary"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/ring"
)

// Where the mailbox's two slots lie in the shared file, and the words within a slot.
const (
	requestSlot, answerSlot       = ring.Bytes, 512 + 32*64
	slotSleeping, slotCodeAndSize = 4, 8
)

func wordAt(t *testing.T, file *os.File, offset int64) uint32 {
	word := make([]byte, 4)
	must(file.ReadAt(word, offset))(t)
	return binary.NativeEndian.Uint32(word)
}

func forge(t *testing.T, file *os.File, slot int64, number uint32, code, size uint64) {
	must(file.WriteAt(must(binary.Append(nil, binary.NativeEndian, [2]uint64{code, size}))(t), slot+slotCodeAndSize))(t)
	must(file.WriteAt(binary.NativeEndian.AppendUint32(nil, number), slot))(t)
}

func residentBytes(t *testing.T, file *os.File) int64 {
	return must(file.Stat())(t).Sys().(*syscall.Stat_t).Blocks * 512
}

func TestAForgedAnswerToALoadIsAProtocolFault(t *testing.T) {
	for _, answer := range []struct{ code, size uint64 }{{0, 1}, {0, 1 << 62}, {1, 0}, {7, 1 << 62}} {
		dev, file := withSharedFile(t, false)
		stuck := withConstructor(t, dev, "sleep(120);")
		var loading errgroup.Group
		loading.Go(func() error {
			_, err := dev.Load(t.Context(), stuck)
			return err
		})
		require.Eventually(t, func() bool { return wordAt(t, file, requestSlot) == 1 }, time.Minute, time.Millisecond)
		forge(t, file, answerSlot, 1, answer.code, answer.size)
		_ = requireFault(t, loading.Wait(), driver.Protocol)
	}
}

func TestARequestThatTheHostDidNotMakeIsAProtocolFault(t *testing.T) {
	const resolve = 6
	for _, request := range []struct{ method, size uint64 }{{99, 0}, {resolve, 1 << 62}, {resolve, 8}} {
		dev, file := withSharedFile(t, false)
		forge(t, file, requestSlot, 1, request.method, request.size)
		var err error
		require.Eventually(t, func() bool {
			err = dev.DefaultStream().Wait(t.Context())
			return err != nil
		}, time.Minute, time.Millisecond)
		_ = requireFault(t, err, driver.Protocol)
	}
}

func TestASleeperWhoseMarkIsErasedMarksItselfAgain(t *testing.T) {
	_, file := withSharedFile(t, false)
	marked := func() bool { return wordAt(t, file, requestSlot+slotSleeping) != 0 }
	require.Eventually(t, marked, time.Minute, time.Millisecond)
	must(file.WriteAt(make([]byte, 4), requestSlot+slotSleeping))(t)
	require.Eventually(t, marked, time.Minute, time.Millisecond)
}

func TestStagingIsBoundedAndClosingGivesItBack(t *testing.T) {
	dev, file := withSharedFile(t, false)
	load(t, dev, `__device__ char large[900000] = {1};`)
	var copies errgroup.Group
	for range 4 {
		copies.Go(func() error {
			values := make([]byte, 150<<20)
			buffer, err := hip.Upload(t.Context(), dev, values)
			if err != nil {
				return err
			}
			return buffer.DownloadTo(t.Context(), values)
		})
	}
	require.NoError(t, copies.Wait())
	require.Less(t, residentBytes(t, file), int64(128<<20+2<<20), "staging, with the ring and the mailbox")
	require.NoError(t, dev.Close())
	require.LessOrEqual(t, residentBytes(t, file), int64(ring.ControlBytes))
}

func TestALargePinCanBeCancelledWhileItsPagesAreMade(t *testing.T) {
	dev, file := withSharedFile(t, false)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var pinning errgroup.Group
	pinning.Go(func() error {
		_, err := hip.AllocHost[byte](ctx, dev, 1<<30)
		return err
	})
	require.Eventually(t, func() bool { return residentBytes(t, file) > 4<<20 }, time.Minute, time.Millisecond)
	require.EqualValues(t, 1, wordAt(t, file, requestSlot), "it is the plugin that makes them")
	cancel()
	require.ErrorIs(t, pinning.Wait(), context.Canceled)
	require.Eventually(t, func() bool { return residentBytes(t, file) < 4<<20 }, time.Minute, time.Millisecond)
}
