package ring

import (
	"time"

	"github.com/hiploader/hiploader/internal/sys/spin"
)

// Reader is the plugin's end of the ring. It is not safe for concurrent use.
type Reader struct {
	view
	read uint64
}

// NewReader reads the memory that a Writer prepared.
func NewReader(memory []byte) *Reader { return &Reader{view: viewOf(memory)} }

// Waiting reports whether there is a command to read.
func (r *Reader) Waiting() bool { return r.head.Load() != r.read }

// Drain calls handle for the commands that are waiting, at most limit of them. Their payloads stay valid
// until Release.
func (r *Reader) Drain(limit int, handle func(Command, []byte) error) error {
	head := r.head.Load()
	if head-r.read > queueBytes || !r.Intact() {
		return ErrCorrupt
	}
	for ; r.read < head && limit > 0; limit-- {
		command := *r.commandAt(r.read)
		if command.Op == rewind {
			wasReleased := r.tail.Load() == r.read
			r.read += toEnd(r.read)
			// The writer counts the skipped part as in use, and the next command may take long, so release it now.
			if wasReleased {
				r.Release()
			}
			continue
		}
		size := recordBytes(uint64(command.payloadBytes))
		if size > toEnd(r.read) || size > head-r.read {
			return ErrCorrupt
		}
		payload := r.queue[r.read%queueBytes+commandBytes:][:command.payloadBytes]
		r.read += size
		if err := handle(command, payload); err != nil {
			return err
		}
	}
	return nil
}

// Release lets the writer reuse all that has been read.
func (r *Reader) Release() { r.tail.Store(r.read) }

// longestSleep bounds the delay if a stray write corrupts the word with which the writer wakes the reader.
const longestSleep = 250 * time.Millisecond

// Sleep blocks until a command comes, or for at most the timeout.
func (r *Reader) Sleep(timeout time.Duration) {
	r.idle.Store(1)
	if !r.Waiting() {
		spin.Sleep(&r.idle, 1, min(timeout, longestSleep))
	}
	r.idle.Store(0)
}
