package runner

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hiploader/hiploader/host/report"
)

// What a run keeps of its steps' output and stacks. Passes have a budget of
// their own, so that they never crowd out a failure. OnStep always sees the whole.
const (
	passBudget    = 4 << 20
	failureBudget = 16 << 20
	// Past its budget, a step keeps this much.
	shortOutput = 1 << 10
	shortStack  = 4
	frameBytes  = 200 // roughly
)

// record gathers the steps of a run, from any goroutine.
type record struct {
	plan    *Plan
	options Options
	stop    func()
	began   time.Time

	mu               sync.Mutex
	steps            [][]report.Step // of each check
	done             int
	passed, failures int // bytes kept
	err              error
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
	if r.err != nil || r.options.FailFast && s.Status != report.Pass {
		r.stop()
	}
	spent, budget := &r.failures, failureBudget
	if s.Status == report.Pass {
		spent, budget = &r.passed, passBudget
	}
	*spent += len(s.Output)
	if s.Fault != nil {
		*spent += frameBytes * len(s.Fault.Frames)
	}
	if *spent > budget {
		shorten(&s)
	}
	r.steps[check] = append(r.steps[check], s)
}

func shorten(s *report.Step) {
	s.Err = nil // it holds the output too
	if n := len(s.Output); n > shortOutput {
		s.Output = strings.Join([]string{s.Output[:shortOutput/2], "[cut: this run's checks printed too much to keep]", s.Output[n-shortOutput/2:]}, "\n")
	}
	if s.Fault != nil && len(s.Fault.Frames) > shortStack {
		short := *s.Fault
		short.Frames = slices.Clone(short.Frames[:shortStack])
		s.Fault = &short
	}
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
	switch {
	case interrupted:
		out.Interrupted = true
		out.SetError(errors.New("interrupted"))
	case r.err != nil:
		out.SetError(r.err)
	case len(out.Steps) == 0 && suite.Shards == 1:
		out.SetError(r.plan.nothingRan())
	}
	return out
}
