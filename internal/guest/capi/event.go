package capi

import (
	"context"
	"errors"
	"math/bits"
	"sync/atomic"
	"time"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
)

const (
	eventDisableTiming = 2
	eventInterprocess  = 4
	eventReleaseScopes = 0xe0000000 // at most one of them
	allEventFlags      = 7 | eventReleaseScopes
)

type event struct {
	*hip.Event
	untimed  bool
	recorded atomic.Bool
	capturePoint
}

func (rt *hipRuntime) eventCreate(out *handle, flags uint32) error {
	dev, err := rt.cpu()
	if err != nil {
		return err
	}
	sharedAndTimed := flags&(eventInterprocess|eventDisableTiming) == eventInterprocess
	if out == nil || flags&^allEventFlags != 0 || sharedAndTimed || bits.OnesCount32(flags&eventReleaseScopes) > 1 {
		return driver.InvalidValue
	}
	made, err := dev.NewEvent()
	if err != nil {
		return err
	}
	return put(out, rt.events.add(&event{Event: made, untimed: flags&eventDisableTiming != 0}))
}

func (rt *hipRuntime) eventDestroy(h handle) error {
	e, err := rt.events.remove(h)
	if err != nil {
		return destroyed(h, err)
	}
	return e.Close()
}

func (rt *hipRuntime) eventAndStream(eventHandle, streamHandle handle) (*event, *stream, error) {
	s, err := rt.stream(streamHandle)
	if err != nil {
		return nil, nil, err
	}
	e, err := rt.events.get(eventHandle)
	return e, s, err
}

func (rt *hipRuntime) eventRecord(eventHandle, streamHandle handle) error {
	e, s, err := rt.eventAndStream(eventHandle, streamHandle)
	if err != nil || rt.captureRecord(e, s) {
		return err
	}
	e.recorded.Store(true)
	return e.Record(s.Stream)
}

func (rt *hipRuntime) streamWaitEvent(streamHandle, eventHandle handle, flags uint32) error {
	e, s, err := rt.eventAndStream(eventHandle, streamHandle)
	if err != nil {
		return err
	}
	if flags != 0 {
		return driver.InvalidValue
	}
	if captured, err := rt.captureWait(s, e); captured || err != nil {
		return err
	}
	return s.After(e.Event)
}

// observedEvent finds an event to wait for or query. It fails during a capture.
func (rt *hipRuntime) observedEvent(h handle) (*event, error) {
	e, err := rt.events.get(h)
	if err == nil && rt.isCaptured(e) {
		return nil, capturedEvent
	}
	return e, err
}

func (rt *hipRuntime) eventSynchronize(h handle) error {
	e, err := rt.observedEvent(h)
	if err != nil {
		return err
	}
	return e.Wait(forever)
}

func (rt *hipRuntime) eventQuery(h handle) error {
	e, err := rt.observedEvent(h)
	if err != nil {
		return err
	}
	return ready(e.Done(forever))
}

// elapsedGrace is how long eventElapsedTime waits before it says "not ready". A GPU often reaches an event sooner than the CPU does.
const elapsedGrace = 50 * time.Millisecond

func (rt *hipRuntime) eventElapsedTime(milliseconds *float32, startHandle, endHandle handle) error {
	if milliseconds == nil {
		return driver.InvalidValue
	}
	var ends [2]*hip.Event
	for i, h := range []handle{startHandle, endHandle} {
		e, err := rt.observedEvent(h)
		if err != nil {
			return err
		}
		if e.untimed || !e.recorded.Load() {
			return driver.InvalidHandle
		}
		ends[i] = e.Event
	}
	ctx, cancel := context.WithCancel(forever) // a deadline would stop the kernels
	defer cancel()
	defer time.AfterFunc(elapsedGrace, cancel).Stop()
	for _, e := range ends {
		err := e.Wait(ctx)
		if errors.Is(err, context.Canceled) {
			err = ready(e.Done(forever))
		}
		if err != nil {
			return err
		}
	}
	elapsed, err := ends[1].Since(forever, ends[0])
	if err != nil {
		return err
	}
	return put(milliseconds, float32(elapsed.Seconds()*1000))
}
