package capi

import (
	"errors"

	"github.com/ebitengine/purego"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/hooks"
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
func (rt *hipRuntime) onHost(work func()) operation {
	return func(s *hip.Stream) error {
		// Only queued work puts a stream behind the default stream's.
		if s != rt.opened.Load().DefaultStream() {
			if err := hooks.CallInOrder(s, func() {}); err != nil {
				return err
			}
		}
		err := s.Wait(forever)
		if err == nil {
			work()
		}
		return err
	}
}

// inBackground is host work that its stream does, while the calling thread goes on.
func inBackground(work func()) operation {
	return func(s *hip.Stream) error { return hooks.CallInOrder(s, work) }
}

func (rt *hipRuntime) stream(h handle) (*stream, error) {
	dev, err := rt.cpu()
	switch {
	case err != nil:
		return nil, err
	case h <= perThreadStream:
		return &stream{Stream: dev.DefaultStream(), isDefault: true}, nil
	}
	s, err := rt.streams.get(h)
	return s, destroyed(h, err)
}

// destroyed gives a handle that is not null, and names nothing, the code of HIP 6. HIP 7 crashes.
func destroyed(h handle, err error) error {
	if err != nil && h > perThreadStream {
		return destroyedHandle
	}
	return err
}

func (rt *hipRuntime) enqueue(h handle, work operation) error {
	s, err := rt.stream(h)
	if err != nil {
		return err
	}
	if captured, err := rt.capture(s, work); captured || err != nil {
		return err
	}
	return work(s.Stream)
}

func (rt *hipRuntime) streamCreate(out *handle, flags uint32, _ int32) error {
	dev, err := rt.cpu()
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
	return put(out, rt.streams.add(&stream{Stream: made, flags: flags}))
}

func (rt *hipRuntime) streamDestroy(h handle) error {
	s, err := rt.streams.remove(h)
	if err != nil {
		return destroyed(h, err)
	}
	rt.abandonCapture(s)
	return s.Close(forever)
}

func (rt *hipRuntime) streamGetFlags(h handle, out *uint32) error {
	s, err := rt.stream(h)
	if err != nil {
		return err
	}
	return put(out, s.flags)
}

// observed finds a stream to wait for or query. It fails during a capture.
func (rt *hipRuntime) observed(h handle) (*stream, error) {
	s, err := rt.stream(h)
	if err != nil {
		return nil, err
	}
	return s, rt.interruptCaptures(s.is, captureUnsupported)
}

func (rt *hipRuntime) streamSynchronize(h handle) error {
	s, err := rt.observed(h)
	if err != nil {
		return err
	}
	return s.Wait(forever)
}

func (rt *hipRuntime) streamQuery(h handle) error {
	s, err := rt.observed(h)
	if err != nil {
		return err
	}
	return ready(s.Done(forever))
}

func (rt *hipRuntime) isBusy(h handle) bool {
	s, err := rt.stream(h)
	if err == nil {
		err = ready(s.Done(forever))
	}
	rt.keepFault(err)
	return errors.Is(err, driver.NotReady)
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
	return inBackground(func() { purego.SyscallN(function, args...) }), nil
}

func (rt *hipRuntime) launchHostFunc(h handle, function, data uintptr) error {
	call, err := calling(function, data)
	if err != nil {
		return err
	}
	return rt.enqueue(h, call)
}

func (rt *hipRuntime) streamAddCallback(h handle, function, data uintptr, flags uint32) error {
	const success = 0
	call, err := calling(function, uintptr(h), success, data)
	if err != nil || flags != 0 {
		return driver.InvalidValue
	}
	s, err := rt.observed(h)
	if err != nil {
		return err
	}
	return call(s.Stream)
}
