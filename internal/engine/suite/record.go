package suite

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/hiploader/hiploader/host/report"
)

// record gathers the steps of a run, from any goroutine.
type record struct {
	plan    *Plan
	options Options
	stop    func()
	began   time.Time

	mu     sync.Mutex
	steps  [][]report.Step // of each check
	done   int
	budget report.Budget
	err    error
}

func newRecord(p *Plan, options Options, stop func()) *record {
	return &record{plan: p, options: options, stop: stop, began: time.Now(), steps: make([][]report.Step, len(p.Checks))}
}

func (r *record) step(check int, s report.Step) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.options.OnStep != nil && r.err == nil {
		r.err = r.options.OnStep(&s)
	}
	if r.err != nil || r.options.FailFast && !s.Status.OK() {
		r.stop()
	}
	r.budget.Charge(&s) // OnStep has seen the whole
	r.steps[check] = append(r.steps[check], s)
}

func (r *record) checkDone() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.done++
	if r.options.OnCheck != nil {
		r.options.OnCheck()
	}
}

func (r *record) finish(interrupted bool) *report.Report {
	out := report.New()
	suite := r.plan.suite
	out.Suite, out.NotRun, out.Seconds = &suite, len(r.steps)-r.done, time.Since(r.began).Seconds()
	out.Steps = slices.Grow(out.Steps, len(r.steps))
	for _, steps := range r.steps {
		for _, s := range steps {
			out.Add(s)
		}
	}
	suite.Steps = new(len(out.Steps))
	switch {
	case interrupted:
		out.Interrupted = true
		out.SetError(errors.New("interrupted"))
	case r.err != nil:
		out.SetError(r.err)
	case len(out.Steps) == 0 && suite.Shards == 1:
		out.SetError(r.plan.nothingRan())
	case suite.Shards == 1 && out.NotRun == 0:
		out.RefuseEmptySweeps()
	}
	return out
}
