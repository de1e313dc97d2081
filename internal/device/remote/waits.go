package remote

import (
	"context"
	"slices"
	"time"
	"unsafe"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/ring"
	"github.com/hiploader/hiploader/internal/sys/spin"
)

// faultPollInterval is how often a stream is asked about a wait that is not
// yet answered. A GPU that has faulted never answers it.
const faultPollInterval = 2 * time.Millisecond

// wait is a request whose answer depends on work that is still running.
type wait struct {
	request ring.Command
	since   time.Time
	marker  driver.Event // if set, it stands in for the device's own answer to an opWait
}

// awaitStream has the device itself write the answer, which is the quickest way for it to reach the host.
func (e *executor) awaitStream(s *stream, request ring.Command) error {
	if e.prints() {
		return e.awaitMarker(s, request)
	}
	if err := e.device.Signal(s.handle, e.flagOf(request), request.Value); err != nil {
		return err
	}
	e.awaitSignal(request)
	return nil
}

// flagOf is where the device answers an opWait.
func (e *executor) flagOf(request ring.Command) driver.Ptr {
	offset := unsafe.Offsetof(ring.Control{}.Slots) + uintptr(request.Slot)*unsafe.Sizeof(ring.Slot{}) + unsafe.Offsetof(ring.Slot{}.Done)
	return e.onDevice + driver.Ptr(offset)
}

func (e *executor) awaitSignal(request ring.Command) {
	if !e.signalled(request) {
		e.waits = append(e.waits, wait{request: request, since: time.Now()})
	}
}

// awaitMarker is the slower way, for kernels that print. Their output must come before
// the answer, and a GPU's driver prints it only when it is waited for.
func (e *executor) awaitMarker(s *stream, request ring.Command) error {
	marker, err := e.device.NewEvent()
	if err != nil {
		return err
	}
	e.waits = append(e.waits, wait{request: request, since: time.Now(), marker: marker})
	return e.device.Record(marker, s.handle)
}

func (e *executor) prints() bool { return e.printer != nil && e.printer.Prints() }

// signalled reports whether the device has answered, and then wakes the host.
func (e *executor) signalled(request ring.Command) bool {
	slot := &e.ring.Slots[request.Slot]
	if int32(slot.Done.Load()-request.Value) < 0 {
		return false
	}
	wake(slot)
	return true
}

func (e *executor) eventDone(id uint64) (bool, error) {
	event, known := e.events[id]
	if !known {
		return false, driver.InvalidHandle
	}
	return e.reached(event)
}

// reached reports whether an event has been reached, and if so has the output before it printed.
func (e *executor) reached(event driver.Event) (bool, error) {
	done, err := e.device.EventDone(context.Background(), event)
	if done && e.prints() {
		err = e.device.WaitEvent(context.Background(), event)
	}
	return done, err
}

// pollWaits drops the waits that are over, and checks whether a fault is holding up the rest.
func (e *executor) pollWaits() (err error) {
	e.waits = slices.DeleteFunc(e.waits, func(w wait) bool {
		var done bool
		var pollErr error
		switch {
		case w.marker != 0:
			if done, pollErr = e.reached(w.marker); done && pollErr == nil {
				pollErr = e.device.DestroyEvent(w.marker)
			}
			if pollErr != nil { // the host reads no error from the answer to an opWait
				pollErr = driver.AsFault(pollErr)
			}
		case w.request.Op == opWait:
			return e.signalled(w.request)
		default:
			done, pollErr = e.eventDone(w.request.A)
		}
		if !done && pollErr == nil {
			return false
		}
		if fault := e.answer(w.request, 0, pollErr); fault != nil {
			err = fault
		}
		return true
	})
	if err != nil || len(e.waits) == 0 || min(time.Since(e.waits[0].since), time.Since(e.polled)) < faultPollInterval {
		return err
	}
	e.polled = time.Now()
	if !e.ring.Intact() {
		return ring.ErrCorrupt
	}
	for _, w := range e.waits {
		if s := e.streams[w.request.Stream]; s != nil {
			if _, err := e.device.Done(context.Background(), s.handle); err != nil {
				return err
			}
		}
	}
	return nil
}

// untilNextPoll is how long the executor may sleep if no command comes.
func (e *executor) untilNextPoll() time.Duration {
	if len(e.waits) == 0 {
		return time.Hour
	}
	return spin.Backoff(time.Since(e.waits[len(e.waits)-1].since))
}
