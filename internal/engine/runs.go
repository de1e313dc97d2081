package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/host/report"
)

// runMany runs the check config.Runs times, one after another. For each of its steps it emits the first run that
// did not pass, or else the last. It stops early where another run could only say the same: at bad input, or a skip.
func (t *task) runMany() {
	var steps []report.Step
	emit, more := t.onStep, true
	t.onStep = func(s report.Step) {
		more = more && (s.Status == report.Pass || s.Status == report.Fail || s.Status == report.Faulted)
		i := slices.IndexFunc(steps, func(earlier report.Step) bool { return earlier.Name == s.Name })
		if i < 0 {
			i, steps = len(steps), append(steps, report.Step{Status: report.Pass, Passed: new(0)})
		}
		kept := &steps[i]
		runs, passed, seconds := kept.Runs+1, kept.Passed, kept.Seconds+s.Seconds
		if s.Status == report.Pass {
			*passed++
		}
		if kept.Status == report.Pass {
			*kept = s
		}
		kept.Runs, kept.Passed, kept.Seconds = runs, passed, seconds
	}
	for run := 0; run < t.config.Runs && more; run++ {
		t.run()
		more = more && (t.ctx.Err() == nil || !slices.ContainsFunc(steps, func(s report.Step) bool { return s.Status != report.Pass }))
	}
	for _, s := range steps {
		if s.Runs > 1 {
			s.Message = strings.TrimSpace(fmt.Sprintf("%s (passed %d of %d runs)", s.Message, *s.Passed, s.Runs))
		}
		emit(s)
	}
}
