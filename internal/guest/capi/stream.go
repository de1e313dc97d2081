package capi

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
