package serve

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/array/shm"
	"github.com/hiploader/hiploader/internal/engine"
)

// request is a line of input that has not been answered in full.
type request struct {
	id   json.RawMessage
	keys map[string]any
	err  error // of a bad line
	room int64 // taken from server.room

	ctx    context.Context
	cancel context.CancelFunc

	mu       sync.Mutex
	answered bool
	variants report.Report // its steps that belong to a sweep, without their details
}

// submit gives a request's checks to the engine. Every request gets at least one step.
func (s *server) submit(r *request) {
	shared, digest := s.Memory.Lease(), r.digest()
	var checks []engine.Check
	if r.err == nil {
		folder, isText := r.keys["folder"].(string)
		if isText { // else it is reported as an unknown key
			delete(r.keys, "folder")
		}
		checks, r.err = s.Checks(r.keys, folder, shared)
	}
	if r.err != nil {
		checks = nil
	}

	emit := func(step report.Step) {
		r.record(&step)
		s.send(reply{ID: r.id, Step: &step})
	}
	var unfinished atomic.Int64 // the checks that run, and this function
	unfinished.Add(1)
	done := func() {
		if unfinished.Add(-1) > 0 {
			return
		}
		if err := r.problem(); err != nil {
			name, _ := r.keys["name"].(string)
			step := report.Step{Name: cmp.Or(name, "request")}
			step.SetError(report.Start, err)
			emit(step)
		}
		shared.End()
		s.finish(r)
	}
	defer done()
	for i := range checks {
		if checks[i].Digest = fmt.Sprint(digest, i); len(checks) > 1 { // they would overwrite each other's
			checks[i].Args.DropSharedOutputs()
		}
		defer checks[i].HoldReferences()()
	}
	for i := 0; i < len(checks) && r.ctx.Err() == nil; i++ {
		unfinished.Add(1)
		s.engine.Submit(r.ctx, &checks[i], emit, done)
	}
}

// digest is equal for requests that differ only in their names and in where their shared arrays lie.
func (r *request) digest() string {
	keys := maps.Clone(r.keys)
	delete(keys, "name")
	text, _ := json.Marshal(keys) // they came from JSON
	return fmt.Sprintf("%x", sha256.Sum256(shm.WithoutOffsets(text)))
}

func (r *request) record(step *report.Step) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answered = true; step.Sweep != "" {
		r.variants.Steps = append(r.variants.Steps, report.Step{Plugin: step.Plugin, Sweep: step.Sweep, Status: step.Status, Message: step.Message})
	}
}

// problem is what has gone wrong with a finished request, and is in none of its steps.
func (r *request) problem() error {
	if !r.answered {
		return cmp.Or(r.err, r.ctx.Err(), errors.New("there are no checks to run"))
	}
	if r.variants.RefuseEmptySweeps(); r.variants.Message != "" {
		return errors.New(r.variants.Message)
	}
	return nil
}
