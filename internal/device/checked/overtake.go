package checked

import (
	"context"
	"encoding/binary"
)

// maxCompared is how many steps of each queue a wait looks at.
const maxCompared = 64

// overtake comes before the host waits for a position. It first runs what other streams were given later and that
// uses the same buffers, since a host that waits for a producer and then its consumer would hide that nothing orders them.
// All else stays queued, so that a missing wait for it shows too.
func (d *streamed) overtake(ctx context.Context, p position) {
	ran := d.startOvertaking(p)
	if len(ran) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, maxDelay) // a kernel may be waiting for the host
	defer cancel()
	for _, step := range ran {
		select {
		case <-step:
		case <-d.stopped:
		case <-ctx.Done():
		}
	}
}

// startOvertaking returns a channel for each stream that it has started, which is closed once that has overtaken.
func (d *streamed) startOvertaking(p position) (ran []chan struct{}) {
	if !d.lazy || !d.turn.TryLock() { // the turn is for the slots
		return nil
	}
	defer d.turn.Unlock()
	d.mu.Lock()
	defer d.mu.Unlock()
	own := d.byStream[p.stream]
	if own == nil || len(d.byStream) == 1 {
		return nil
	}
	firstUses := map[uint64]uint64{} // the serial number for each pointer
	for _, s := range own.first() {
		for ptr := range s.words {
			if _, isBuffer := d.slots.Find(ptr, 1); isBuffer && s.serial <= p.serial && firstUses[ptr] == 0 {
				firstUses[ptr] = s.serial
			}
		}
	}
	for stream, q := range d.byStream {
		if s := q.laterUse(firstUses); s != nil && q != own {
			op, done := s.op, make(chan struct{})
			s.op = func(ctx context.Context) error {
				defer close(done)
				return op(ctx)
			}
			d.makeDue(position{stream, s.serial})
			ran = append(ran, done)
		}
	}
	return ran
}

func (q *queue) first() []step { return q.steps[:min(len(q.steps), maxCompared)] }

// laterUse is the first step that uses one of the pointers, unless that is due, came first, or may be ordered by an event.
func (q *queue) laterUse(firstUses map[uint64]uint64) *step {
	for i := range q.first() {
		s := &q.steps[i]
		if s.op == nil {
			return nil
		}
		for ptr := range s.words {
			switch first := firstUses[ptr]; {
			case first == 0:
			case s.serial > max(first, q.due):
				return s
			default:
				return nil
			}
		}
	}
	return nil
}

// words yields each value that the step may use as a pointer.
func (s *step) words(yield func(uint64) bool) {
	for _, ptr := range s.pointers {
		if !yield(uint64(ptr)) {
			return
		}
	}
	for args := s.args; len(args) >= 8 && yield(binary.LittleEndian.Uint64(args)); {
		args = args[8:]
	}
}
