package ring

import "github.com/hiploader/hiploader/internal/sys/cacheline"

// maxHandover is a full payload and a few commands. The reader of a longer backlog is not waiting for it.
const maxHandover = MaxPayload + 8*commandBytes

// Handover spends a writer's wait on moving cache lines to the end that needs
// them next. It gives only hints, so it needs no lock and may believe the reader.
// The zero value does nothing.
type Handover struct {
	writer *Writer
	bytes  uint64
}

// HandOver offers the reader what it has yet to read.
func (w *Writer) HandOver() Handover {
	from, to := w.tail.Load(), w.head.Load()
	if to-from > toEnd(from) {
		from += toEnd(from) // a rewind
	}
	if to-from > maxHandover {
		return Handover{}
	}
	cacheline.Offer(w.from(from, to-from))
	return Handover{writer: w, bytes: to - from}
}

// Poll claims room to write as much again, once the reader has finished.
// Any sooner, the reader's prefetcher would take it back.
func (h *Handover) Poll() {
	if h.bytes == 0 {
		return
	}
	if next := h.writer.head.Load(); next == h.writer.tail.Load() {
		if dueToRewind(next) {
			next = 0
		}
		cacheline.Claim(h.writer.from(next, h.bytes))
		h.bytes = 0
	}
}

// from is that many bytes of the queue, or as many as it has from there.
func (v view) from(position, bytes uint64) []byte {
	return v.queue[position%queueBytes:][:min(bytes, toEnd(position))]
}
