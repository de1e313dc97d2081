// Package serve runs checks that arrive as a stream, on one engine that stays warm.
// Each line of input is a request in JSON, and each line of output is one of its steps.
// docs/serve.md describes the protocol.
package serve

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/hiploader/hiploader/internal/array/shm"
	"github.com/hiploader/hiploader/internal/engine"
)

// Input is read ahead of the engine, so that a line which cancels another does not wait
// behind it. Reading stops while this many requests, or this many bytes of them, are unanswered.
const (
	maxOpen      = 256
	maxOpenBytes = 4 * maxLineBytes
)

// Options say how requests are run and answered.
type Options struct {
	engine.Options
	// Checks makes the checks that a request's keys describe. Their paths start from folder.
	Checks func(keys map[string]any, folder string, shared *shm.Lease) ([]engine.Check, error)
	// Memory, if set, holds arrays that requests may name.
	Memory shm.Memory
	// Explain adds its device and its text to each step. MarkEnds adds a line after a request's last step.
	Explain, MarkEnds bool
}

type server struct {
	Options
	ctx     context.Context
	fail    context.CancelCauseFunc
	engine  *engine.Engine
	room    *semaphore.Weighted
	open    sync.Map // of *request
	replies chan reply
}

// Serve answers the lines of in until that ends and every check has. If ctx ends or out
// fails, it stops the checks, and returns without waiting for a read or a write.
func Serve(ctx context.Context, in io.Reader, out io.Writer, options Options) error {
	s := &server{Options: options, engine: engine.New(options.Options), room: semaphore.NewWeighted(maxOpenBytes), replies: make(chan reply)}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	defer s.fail(nil)
	requests, written := make(chan *request, maxOpen), make(chan struct{})
	go s.read(bufio.NewReaderSize(in, 64<<10), requests)
	go s.write(out, written)

	for more := true; more; {
		var r *request
		select {
		case r, more = <-requests:
		case <-s.ctx.Done():
			more = false
		}
		if more {
			s.submit(r)
		}
	}
	s.engine.Close()
	close(s.replies)
	select {
	case <-written:
	case <-s.ctx.Done():
	}
	return context.Cause(s.ctx)
}

func (s *server) read(in *bufio.Reader, requests chan<- *request) {
	defer close(requests)
	for ended := false; !ended; {
		line, err := readLine(in)
		if ended = err != nil; ended && !errors.Is(err, io.EOF) {
			s.fail(fmt.Errorf("cannot read the input: %w", err))
			return
		}
		if len(line) <= maxLineBytes && len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		r := &request{room: max(int64(len(line)), maxOpenBytes/maxOpen)}
		if r.id, r.keys, r.err = parseLine(line); r.err == nil && r.keys["cancel"] == true {
			s.cancel(r.id)
			continue
		}
		if s.room.Acquire(s.ctx, r.room) != nil {
			return
		}
		r.ctx, r.cancel = context.WithCancel(s.ctx)
		s.open.Store(r, nil)
		requests <- r
	}
}

func (s *server) cancel(id json.RawMessage) {
	for key := range s.open.Range {
		if r := key.(*request); bytes.Equal(r.id, id) {
			r.cancel()
		}
	}
}

func (s *server) finish(r *request) {
	if s.MarkEnds {
		s.send(reply{ID: r.id, End: true})
	}
	r.cancel()
	s.open.Delete(r)
	s.room.Release(r.room)
}

// send waits for the writer. So a reader that falls behind holds up the engine, and that the input.
func (s *server) send(r reply) {
	if s.ctx.Err() != nil { // stopping a step is no verdict on it
		return
	}
	select {
	case s.replies <- r:
	case <-s.ctx.Done():
	}
}

func (s *server) write(out io.Writer, written chan<- struct{}) {
	defer close(written)
	for r := range s.replies {
		if s.Explain && r.Step != nil {
			r.explain()
		}
		line, err := r.encode()
		if err == nil {
			_, err = out.Write(line)
		}
		if err != nil {
			s.fail(fmt.Errorf("cannot write a step: %w", err))
			return
		}
	}
}
