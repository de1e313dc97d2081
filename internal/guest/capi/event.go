package capi

import (
	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
)

const (
	eventDisableTiming = 2
	allEventFlags      = 3
)

type event struct {
	*hip.Event
	untimed bool
	capturePoint
}

func (f *face) eventCreate(out *handle, flags uint32) error {
	dev, err := f.cpu()
	if err != nil {
		return err
	}
	if out == nil || flags&^allEventFlags != 0 {
		return driver.InvalidValue
	}
	made, err := dev.NewEvent()
	if err != nil {
		return err
	}
	return put(out, f.events.add(&event{Event: made, untimed: flags&eventDisableTiming != 0}))
}

func (f *face) eventDestroy(h handle) error {
	e, err := f.events.remove(h)
	if err != nil {
		return err
	}
	return e.Close()
}

func (f *face) eventAndStream(eventHandle, streamHandle handle) (*event, *stream, error) {
	s, err := f.stream(streamHandle)
	if err != nil {
		return nil, nil, err
	}
	e, err := f.events.get(eventHandle)
	return e, s, err
}

func (f *face) eventRecord(eventHandle, streamHandle handle) error {
	e, s, err := f.eventAndStream(eventHandle, streamHandle)
	if err != nil || f.captureRecord(e, s) {
		return err
	}
	return e.Record(s.Stream)
}

func (f *face) streamWaitEvent(streamHandle, eventHandle handle, flags uint32) error {
	e, s, err := f.eventAndStream(eventHandle, streamHandle)
	if err != nil {
		return err
	}
	if flags != 0 {
		return driver.InvalidValue
	}
	if captured, err := f.captureWait(s, e); captured || err != nil {
		return err
	}
	return s.After(e.Event)
}

// observedEvent is an event that the host may wait for.
func (f *face) observedEvent(h handle) (*event, error) {
	e, err := f.events.get(h)
	if err == nil && f.isCaptured(e) {
		return nil, capturedEvent
	}
	return e, err
}

func (f *face) eventSynchronize(h handle) error {
	e, err := f.observedEvent(h)
	if err != nil {
		return err
	}
	return e.Wait(forever)
}

func (f *face) eventQuery(h handle) error {
	e, err := f.observedEvent(h)
	if err != nil {
		return err
	}
	return ready(e.Done(forever))
}

// eventElapsedTime waits where a GPU would say "not ready": its events are often reached when the CPU's are not yet.
func (f *face) eventElapsedTime(milliseconds *float32, startHandle, endHandle handle) error {
	if milliseconds == nil {
		return driver.InvalidValue
	}
	var ends [2]*hip.Event
	for i, h := range []handle{startHandle, endHandle} {
		e, err := f.observedEvent(h)
		if err != nil {
			return err
		}
		if e.untimed {
			return driver.InvalidHandle
		}
		ends[i] = e.Event
	}
	elapsed, err := ends[1].Since(forever, ends[0])
	if err != nil {
		return err
	}
	return put(milliseconds, float32(elapsed.Seconds()*1000))
}
