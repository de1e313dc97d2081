package capi

import (
	"slices"

	"github.com/hiploader/hiploader/hip/driver"
)

// capture is a graph that streams are recording.
type capture struct {
	graph   *graph
	streams []*stream // the first is the one that began the capture
	invalid bool
	ended   bool
}

// capturePoint is a stream's or an event's position in a capture. hipRuntime.capturing guards it.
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

func (rt *hipRuntime) beginCapture(h handle, mode uint32) error {
	const lastMode = 2
	s, err := rt.stream(h)
	if err != nil {
		return err
	}
	rt.capturing.Lock()
	defer rt.capturing.Unlock()
	switch {
	case mode > lastMode:
		return driver.InvalidValue
	case s.isDefault:
		return captureUnsupported
	case s.active():
		return illegalState
	}
	s.capturePoint = capturePoint{in: &capture{graph: &graph{}, streams: []*stream{s}}}
	rt.captures = append(rt.captures, s.in)
	return nil
}

func (rt *hipRuntime) endCapture(h handle, out *handle) error {
	s, err := rt.stream(h)
	if err != nil {
		return err
	}
	if err := put(out, 0); err != nil {
		return err
	}
	rt.capturing.Lock()
	defer rt.capturing.Unlock()
	c := s.in
	switch {
	case !s.active():
		return illegalState
	case c.streams[0] != s:
		return captureUnmatched
	}
	rt.finish(c)
	if c.invalid {
		return captureInvalidated
	}
	if joined, _ := inOrder(s.after); len(joined) < len(c.graph.nodes) {
		return captureUnjoined
	}
	return put(out, rt.publish(c.graph))
}

func (rt *hipRuntime) finish(c *capture) {
	c.ended = true
	rt.captures = slices.DeleteFunc(rt.captures, func(c *capture) bool { return c.ended })
}

func (rt *hipRuntime) abandonCapture(s *stream) {
	rt.capturing.Lock()
	defer rt.capturing.Unlock()
	if s.active() && s.in.streams[0] == s {
		rt.finish(s.in)
	}
}

func (rt *hipRuntime) isCapturing(h handle, out *int32) error {
	s, err := rt.stream(h)
	if err != nil {
		return err
	}
	rt.capturing.Lock()
	defer rt.capturing.Unlock()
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
func (rt *hipRuntime) interruptCaptures(awaited func(*stream) bool, refusal driver.Code) (err error) {
	rt.capturing.Lock()
	defer rt.capturing.Unlock()
	for _, c := range rt.captures {
		if slices.ContainsFunc(c.streams, awaited) {
			c.invalid, err = true, refusal
		}
	}
	return err
}

// capture adds work to the graph that s is recording, if there is one.
func (rt *hipRuntime) capture(s *stream, work operation) (captured bool, err error) {
	if s.isDefault {
		return false, rt.interruptCaptures(func(other *stream) bool { return other.flags != streamNonBlocking }, captureImplicit)
	}
	rt.capturing.Lock()
	defer rt.capturing.Unlock()
	switch {
	case !s.active():
		return false, nil
	case s.in.invalid:
		return true, captureInvalidated
	}
	s.after = []*node{s.in.graph.add(work, s.after)}
	return true, nil
}

func (rt *hipRuntime) captureRecord(e *event, s *stream) (captured bool) {
	rt.capturing.Lock()
	defer rt.capturing.Unlock()
	e.capturePoint = s.capturePoint
	return s.active()
}

// captureWait makes s join the capture in which e was recorded.
func (rt *hipRuntime) captureWait(s *stream, e *event) (captured bool, err error) {
	rt.capturing.Lock()
	defer rt.capturing.Unlock()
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

func (rt *hipRuntime) isCaptured(e *event) bool {
	rt.capturing.Lock()
	defer rt.capturing.Unlock()
	return e.active()
}
