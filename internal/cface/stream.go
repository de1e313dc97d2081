package cface

import (
	"github.com/ebitengine/purego"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
)

// These, like null, name the default stream. The per-thread one is ordered more strictly than it need be.
const (
	legacyStream    handle = 1
	perThreadStream handle = 2
)

const streamNonBlocking = 1

type stream struct {
	*hip.Stream
	isDefault bool
	flags     uint32
	capturePoint
}

func (s *stream) is(other *stream) bool { return s == other }

// operation is work that is queued at once, or kept in a graph.
type operation func(*hip.Stream) error

func nothing(*hip.Stream) error { return nil }

// onHost is work that the calling thread does, once the stream has reached it.
func onHost(work func()) operation {
	return func(s *hip.Stream) error {
		err := s.Wait(forever)
		if err == nil {
			work()
		}
		return err
	}
}

func (f *face) stream(h handle) (*stream, error) {
	dev, err := f.cpu()
	switch {
	case err != nil:
		return nil, err
	case h <= perThreadStream:
		return &stream{Stream: dev.DefaultStream(), isDefault: true}, nil
	}
	return f.streams.get(h)
}

func (f *face) enqueue(h handle, work operation) error {
	s, err := f.stream(h)
	if err != nil {
		return err
	}
	if captured, err := f.capture(s, work); captured || err != nil {
		return err
	}
	return work(s.Stream)
}

func (f *face) streamCreate(out *handle, flags uint32, _ int32) error {
	dev, err := f.cpu()
	if err != nil {
		return err
	}
	if out == nil || flags > streamNonBlocking {
		return driver.InvalidValue
	}
	create := dev.NewStream
	if flags == streamNonBlocking {
		create = dev.NewIndependentStream
	}
	made, err := create()
	if err != nil {
		return err
	}
	return put(out, f.streams.add(&stream{Stream: made, flags: flags}))
}

func (f *face) streamDestroy(h handle) error {
	s, err := f.streams.remove(h)
	if err != nil {
		return err
	}
	f.abandonCapture(s)
	return s.Close(forever)
}

func (f *face) streamGetFlags(h handle, out *uint32) error {
	s, err := f.stream(h)
	if err != nil {
		return err
	}
	return put(out, s.flags)
}

// observed is a stream that the host may wait for.
func (f *face) observed(h handle) (*stream, error) {
	s, err := f.stream(h)
	if err != nil {
		return nil, err
	}
	return s, f.interruptCaptures(s.is, captureUnsupported)
}

func (f *face) streamSynchronize(h handle) error {
	s, err := f.observed(h)
	if err != nil {
		return err
	}
	return s.Wait(forever)
}

func (f *face) streamQuery(h handle) error {
	s, err := f.observed(h)
	if err != nil {
		return err
	}
	return ready(s.Done(forever))
}

func ready(done bool, err error) error {
	if err == nil && !done {
		return driver.NotReady
	}
	return err
}

func calling(function uintptr, args ...uintptr) (operation, error) {
	if function == 0 {
		return nil, driver.InvalidValue
	}
	return onHost(func() { purego.SyscallN(function, args...) }), nil
}

func (f *face) launchHostFunc(h handle, function, data uintptr) error {
	call, err := calling(function, data)
	if err != nil {
		return err
	}
	return f.enqueue(h, call)
}

func (f *face) streamAddCallback(h handle, function, data uintptr, flags uint32) error {
	const success = 0
	call, err := calling(function, uintptr(h), success, data)
	if err != nil || flags != 0 {
		return driver.InvalidValue
	}
	s, err := f.observed(h)
	if err != nil {
		return err
	}
	return call(s.Stream)
}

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
