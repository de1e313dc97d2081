package report

import (
	"slices"
	"strings"
)

// What a report keeps of its steps' output and stacks. Passes have a budget of
// their own, so that they never crowd out a failure.
const (
	passBudget    = 4 << 20
	failureBudget = 16 << 20
	// Past its budget, a step keeps this much.
	shortOutput = 1 << 10
	shortStack  = 4
	frameBytes  = 200 // roughly
)

// Budget bounds the memory of a report's steps. Its zero value is unspent.
type Budget struct{ passed, failures int }

// Charge counts a step, and shortens it if the budget is spent.
func (b *Budget) Charge(s *Step) {
	spent, budget := &b.failures, failureBudget
	if s.Status == Pass {
		spent, budget = &b.passed, passBudget
	}
	*spent += len(s.Output)
	if s.Fault != nil {
		*spent += frameBytes * len(s.Fault.Frames)
	}
	if *spent > budget {
		s.shorten()
	}
}

func (s *Step) shorten() {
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
