package ring

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func newRing(t *testing.T) (*Writer, *Reader, []byte) {
	memory, err := unix.Mmap(-1, 0, Bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_ANONYMOUS)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, unix.Munmap(memory)) })
	return NewWriter(memory), NewReader(memory), memory
}

func payloadOf(number uint64) []byte {
	return bytes.Repeat([]byte{byte(number)}, int(number*7919%(MaxPayload+1)))
}

func TestCommandsArriveInOrderThroughFullAndEmpty(t *testing.T) {
	w, r, _ := newRing(t)
	random := rand.New(rand.NewPCG(1, 2))
	var sent, received uint64
	fulls := 0
	for range 30 {
		for range random.IntN(3000) {
			pushed, err := w.Push(&Command{Op: 1, A: sent}, payloadOf(sent))
			require.NoError(t, err)
			if !pushed {
				fulls++
				break
			}
			sent++
		}
		handover := w.HandOver()
		require.NoError(t, r.Drain(random.IntN(3000), func(c Command, payload []byte) error {
			require.Equal(t, received, c.A)
			require.True(t, bytes.Equal(payloadOf(received), payload))
			received++
			return nil
		}))
		r.Release()
		handover.Poll()
	}
	require.Positive(t, fulls)
	require.Greater(t, received, uint64(10_000))
}

func TestAnEmptyQueueStartsAgainWithAllItsRoom(t *testing.T) {
	w, r, _ := newRing(t)
	push := func() bool {
		pushed, err := w.Push(&Command{Op: 1}, make([]byte, MaxPayload))
		require.NoError(t, err)
		return pushed
	}
	for w.written < rewindAfter {
		push()
		require.NoError(t, r.Drain(1, func(Command, []byte) error { return nil }))
		r.Release()
	}
	push()
	room := 0
	require.NoError(t, r.Drain(2, func(Command, []byte) error {
		for push() { // while the reader is stuck on the first command
			room += MaxPayload
		}
		return nil
	}))
	require.Greater(t, room, queueBytes*9/10)
}

func TestGarbageIsNoticedAtBothEnds(t *testing.T) {
	for seed := range byte(20) {
		w, r, memory := newRing(t)
		_, _ = rand.NewChaCha8([32]byte{seed}).Read(memory[:ControlBytes+4096])
		require.ErrorIs(t, r.Drain(100, func(Command, []byte) error { return nil }), ErrCorrupt)
		var err error
		for pushed := true; pushed; {
			pushed, err = w.Push(&Command{Op: 1}, make([]byte, MaxPayload))
		}
		require.ErrorIs(t, err, ErrCorrupt)
	}
}

func TestAHandoverCoversWhatIsUnreadAndEndsOnceThatIsRead(t *testing.T) {
	w, r, _ := newRing(t)
	payload := make([]byte, 4096)
	for range 3 * rewindAfter / len(payload) {
		_, err := w.Push(&Command{Op: 1}, payload)
		require.NoError(t, err)
		handover := w.HandOver()
		handover.Poll()
		require.Equal(t, recordBytes(4096), handover.bytes)
		require.NoError(t, r.Drain(2, func(Command, []byte) error { return nil }))
		r.Release()
		handover.Poll()
		require.Zero(t, handover.bytes)
	}
}

func TestAHandoverStaysInTheQueueWhateverTheReaderClaims(t *testing.T) {
	w, _, _ := newRing(t)
	places := []uint64{0, 1, 4096, rewindAfter, queueBytes - 1, queueBytes, queueBytes + 64, 1 << 63, 1<<64 - 1}
	for _, head := range places {
		for _, tail := range places {
			w.head.Store(head)
			w.tail.Store(tail)
			handover := w.HandOver()
			require.LessOrEqual(t, handover.bytes, maxHandover)
			w.head.Store(tail)
			require.NotPanics(t, handover.Poll)
		}
	}
}
