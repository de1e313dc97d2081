package capi

import (
	"slices"

	"github.com/hiploader/hiploader/hip/driver"
)

// capture is a graph that streams are recording.
type capture struct {
	graph   *graph
	streams []*stream // the first began it
	invalid bool
	ended   bool
}

// capturePoint is where a stream or an event stands in a capture. face.capturing guards it.
type capturePoint struct {
	in    *capture
	after []*node
}

func (p *capturePoint) active() bool { return p.in != nil && !p.in.ended }

// The values of hipStreamCaptureStatus.
const (
	notCapturing = iota
	captureActive
	captureInvalid
)

func (f *face) beginCapture(h handle, mode uint32) error {
	const lastMode = 2
	s, err := f.stream(h)
	if err != nil {
		return err
	}
	f.capturing.Lock()
	defer f.capturing.Unlock()
	switch {
	case mode > lastMode:
		return driver.InvalidValue
	case s.isDefault:
		return captureUnsupported
	case s.active():
		return illegalState
	}
	s.capturePoint = capturePoint{in: &capture{graph: &graph{}, streams: []*stream{s}}}
	f.captures = append(f.captures, s.in)
	return nil
}

func (f *face) endCapture(h handle, out *handle) error {
	s, err := f.stream(h)
	if err != nil {
		return err
	}
	if err := put(out, 0); err != nil {
		return err
	}
	f.capturing.Lock()
	defer f.capturing.Unlock()
	c := s.in
	switch {
	case !s.active():
		return illegalState
	case c.streams[0] != s:
		return captureUnmatched
	}
	f.finish(c)
	if c.invalid {
		return captureInvalidated
	}
	if joined, _ := inOrder(s.after); len(joined) < len(c.graph.nodes) {
		return captureUnjoined
	}
	return put(out, f.publish(c.graph))
}

func (f *face) finish(c *capture) {
	c.ended = true
	f.captures = slices.DeleteFunc(f.captures, func(c *capture) bool { return c.ended })
}

func (f *face) abandonCapture(s *stream) {
	f.capturing.Lock()
	defer f.capturing.Unlock()
	if s.active() && s.in.streams[0] == s {
		f.finish(s.in)
	}
}

func (f *face) isCapturing(h handle, out *int32) error {
	s, err := f.stream(h)
	if err != nil {
		return err
	}
	f.capturing.Lock()
	defer f.capturing.Unlock()
	switch {
	case !s.active():
		return put(out, notCapturing)
	case s.in.invalid:
		return put(out, captureInvalid)
	}
	return put(out, captureActive)
}

// interruptCaptures invalidates the captures that hold a stream which a call
// would have to wait for, and then refuses that call.
func (f *face) interruptCaptures(awaited func(*stream) bool, refusal driver.Code) (err error) {
	f.capturing.Lock()
	defer f.capturing.Unlock()
	for _, c := range f.captures {
		if slices.ContainsFunc(c.streams, awaited) {
			c.invalid, err = true, refusal
		}
	}
	return err
}

// capture keeps work in a graph, if s is recording one.
func (f *face) capture(s *stream, work operation) (captured bool, err error) {
	if s.isDefault {
		return false, f.interruptCaptures(func(other *stream) bool { return other.flags != streamNonBlocking }, captureImplicit)
	}
	f.capturing.Lock()
	defer f.capturing.Unlock()
	switch {
	case !s.active():
		return false, nil
	case s.in.invalid:
		return true, captureInvalidated
	}
	s.after = []*node{s.in.graph.add(work, s.after)}
	return true, nil
}

func (f *face) captureRecord(e *event, s *stream) (captured bool) {
	f.capturing.Lock()
	defer f.capturing.Unlock()
	e.capturePoint = s.capturePoint
	return s.active()
}

// captureWait draws s into the capture in which e was recorded.
func (f *face) captureWait(s *stream, e *event) (captured bool, err error) {
	f.capturing.Lock()
	defer f.capturing.Unlock()
	switch {
	case !e.active() && !s.active():
		return false, nil
	case !e.active():
		s.in.invalid = true
		return true, captureIsolation
	case s.isDefault:
		e.in.invalid = true
		return true, captureImplicit
	case !s.active():
		s.capturePoint = e.capturePoint
		e.in.streams = append(e.in.streams, s)
	case s.in != e.in:
		s.in.invalid, e.in.invalid = true, true
		return true, captureMerge
	default:
		s.after = slices.Concat(s.after, e.after)
	}
	return true, nil
}

func (f *face) isCaptured(e *event) bool {
	f.capturing.Lock()
	defer f.capturing.Unlock()
	return e.active()
}
