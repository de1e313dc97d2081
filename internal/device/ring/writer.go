package ring

import "github.com/hiploader/hiploader/internal/sys/spin"

// Writer is the host's end of the ring. It keeps its position in private memory, so a plugin that corrupts
// the ring cannot make it write elsewhere. It is not safe for concurrent use.
type Writer struct {
	view
	written  uint64
	consumed uint64 // as last seen
	emptyAt  uint64 // the position after the latest rewind of an empty queue
}

// NewWriter prepares fresh memory of [Bytes] bytes.
func NewWriter(memory []byte) *Writer {
	w := &Writer{view: viewOf(memory)}
	w.magic.Store(magic)
	return w
}

// Push queues a command, or reports that there is no room for it yet.
func (w *Writer) Push(command *Command, payload []byte) (bool, error) {
	size := recordBytes(uint64(len(payload)))
	room := uint64(queueBytes)
	if len(payload) > 0 {
		room -= reserveBytes
	}
	var skip uint64
	if size > toEnd(w.written) || dueToRewind(w.written) && w.written == w.tail.Load() {
		if skip = toEnd(w.written); w.written == w.tail.Load() {
			w.emptyAt = w.written + skip
		}
	}
	if end := w.written + skip + size; end-w.consumed > room {
		tail := w.tail.Load()
		if tail < w.consumed || tail > w.written {
			return false, ErrCorrupt
		}
		if w.consumed = tail; end-tail > room {
			return false, nil
		}
	}
	if skip > 0 {
		*w.commandAt(w.written) = Command{Op: rewind}
		w.written += skip
	}
	command.payloadBytes = uint32(len(payload))
	*w.commandAt(w.written) = *command
	copy(w.queue[w.written%queueBytes+commandBytes:], payload)
	w.written += size
	w.head.Store(w.written)
	if w.idle.Load() != 0 {
		w.idle.Store(0)
		spin.Wake(&w.idle)
	}
	return true, nil
}

// NearlyFull reports whether three quarters of the queue are waiting to be read.
// If the reader's position is corrupt it says no, and leaves that for Push to report.
func (w *Writer) NearlyFull() bool {
	tail := w.tail.Load()
	return tail >= w.consumed && w.written > max(tail, w.emptyAt)+queueBytes/4*3
}

// Written is a position that [Writer.Consumed] can be asked about.
func (w *Writer) Written() uint64 { return w.written }

// Consumed reports whether the reader has finished with all before position.
func (w *Writer) Consumed(position uint64) bool { return w.tail.Load() >= position }
