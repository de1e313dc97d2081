package remote

import (
	"slices"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/ring"
)

// The host queues a launch twenty times as fast as NVIDIA's driver takes one. So a batch that is shorter
// than shortBatch waits this long for each next command.
const (
	shortBatch     = 16
	nextCommandGap = time.Microsecond
)

// record is an event's place in a batch.
type record struct {
	event    uint64
	launches int // that come before it
}

func (e *executor) batch(s *stream, c ring.Command, args []byte) error {
	function := e.function(c.A)
	if function == nil {
		return ring.ErrCorrupt
	}
	if len(s.batch) == 0 {
		e.batched = append(e.batched, s)
	}
	if e.relief != nil {
		s.args = append(s.args, args...)
		args = s.args[len(s.args)-len(args):]
	}
	s.batch = append(s.batch, driver.Launch{
		Function: function, Stream: s.handle, Grid: c.Grid, Block: c.Block, SharedBytes: c.Value, Cooperative: c.B != 0, Args: args,
	})
	return nil
}

// batchRecord reports whether it added the record of an event to the stream's batch. An earlier record of that event
// which is still in a batch is dropped, since nothing has looked at it.
func (e *executor) batchRecord(s *stream, event uint64) bool {
	if earlier := e.recording[event]; earlier != nil {
		earlier.records = slices.DeleteFunc(earlier.records, func(r record) bool { return r.event == event })
		delete(e.recording, event)
	}
	if len(s.batch) == 0 || e.relief != nil {
		return false
	}
	s.records, e.recording[event] = append(s.records, record{event, len(s.batch)}), s
	return true
}

// flushRecords submits the batches that record the events which c looks at.
func (e *executor) flushRecords(c ring.Command) error {
	for _, event := range eventsRead(c) {
		if s := e.recording[event]; s != nil {
			if err := e.flush(s, command{}); err != nil {
				return err
			}
		}
	}
	return nil
}

// eventsRead has 0, which is no event, in its unused places.
func eventsRead(c ring.Command) [2]uint64 {
	switch c.Op {
	case opAfter, opWaitEvent, opEventDone, opDestroyEvent:
		return [2]uint64{c.A}
	case opElapsed:
		return [2]uint64{c.A, c.B}
	}
	return [2]uint64{}
}

// moreIsComing reports whether a short batch's next command came within the gap.
func (e *executor) moreIsComing() bool {
	if e.transfers == nil || len(e.batched) != 1 || len(e.batched[0].batch) == 0 || len(e.batched[0].batch) >= shortBatch {
		return false
	}
	for start := time.Now(); time.Since(start) < nextCommandGap; {
		if e.ring.Waiting() {
			return true
		}
	}
	return false
}

// flush is given the command that comes next on the stream, if there is one.
func (e *executor) flush(s *stream, next command) error {
	batch, records := s.batch, s.records
	if len(batch) == 0 {
		return nil
	}
	s.batch, s.records, s.args = batch[:0], records[:0], s.args[:0]
	if e.relief != nil {
		return e.launchWatched(s, batch, next)
	}
	// An event as a node of the graph is no quicker than one between two graphs.
	done := 0
	for _, r := range records {
		delete(e.recording, r.event)
		if err := e.device.LaunchAll(batch[done:r.launches]); err != nil {
			return err
		}
		if err := e.device.Record(e.events[r.event], s.handle); err != nil {
			return err
		}
		done = r.launches
	}
	return e.device.LaunchAll(batch[done:])
}
