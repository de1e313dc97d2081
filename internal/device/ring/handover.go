package ring

import "github.com/hiploader/hiploader/internal/sys/cacheline"

// maxHandover is a full payload and a few commands. With a longer backlog, the reader is busy and hints do
// not help.
const maxHandover = MaxPayload + 8*commandBytes

// Handover uses the time in which the writer waits for a reply to move the ring's cache lines to the core
// that needs them next. These are only hints, so it needs no lock and can trust the reader's position. The
// zero value does nothing.
type Handover struct {
	writer *Writer
	bytes  uint64
}

// HandOver moves the unread commands out of the writer's cache, so that the reader gets them sooner.
func (w *Writer) HandOver() Handover {
	from, to := w.tail.Load(), w.head.Load()
	if to-from > toEnd(from) {
		from += toEnd(from) // a rewind
	}
	if to-from > maxHandover {
		return Handover{}
	}
	cacheline.Demote(w.from(from, to-from))
	return Handover{writer: w, bytes: to - from}
}

// Poll prefetches room to write as much again, once the reader has finished. Any sooner, the reader's
// hardware prefetcher would take the lines back.
func (h *Handover) Poll() {
	if h.bytes == 0 {
		return
	}
	if next := h.writer.head.Load(); next == h.writer.tail.Load() {
		if dueToRewind(next) {
			next = 0
		}
		cacheline.PrefetchForWrite(h.writer.from(next, h.bytes))
		h.bytes = 0
	}
}

// from returns that many bytes of the queue at position, or fewer if the queue ends first.
func (v view) from(position, bytes uint64) []byte {
	return v.queue[position%queueBytes:][:min(bytes, toEnd(position))]
}
