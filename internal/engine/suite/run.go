package suite

import (
	"context"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine"
)

// Options say how a plan is run.
type Options struct {
	engine.Options
	// FailFast ends the run at the first step that does not pass.
	FailFast bool

	// OnStep is called as each step ends, and OnCheck as each check does, never
	// two at once. Either may be nil. An error ends the run.
	OnStep  func(*report.Step) error
	OnCheck func()
}

// Run makes the checks, and reports their steps in the plan's order. If ctx
// ends, the report holds the steps that had finished and is marked interrupted.
func (p *Plan) Run(ctx context.Context, options Options) *report.Report {
	running, stop := context.WithCancel(ctx)
	defer stop()
	results, e := newRecord(p, options, stop), engine.New(options.Options)
	releases := make([]func(), len(p.Checks))
	for i := range p.Checks {
		releases[i] = p.Checks[i].HoldReferences()
	}
	for i := 0; i < len(p.Checks) && running.Err() == nil; i++ {
		finished := true
		e.Submit(running, &p.Checks[i], func(s report.Step) {
			if finished = running.Err() == nil; finished { // stopping a step is no verdict on it
				results.step(i, s)
			}
		}, func() {
			if finished {
				results.checkDone()
			}
		})
		releases[i]()
	}
	e.Close()
	return results.finish(ctx.Err() != nil)
}
