package argument

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/array"
)

// wrongResult is the error of a kernel that ran, and did not give what was wanted.
type wrongResult string

func (w wrongResult) Error() string       { return string(w) }
func (wrongResult) Status() report.Status { return report.Fail }

// Judge saves and compares the buffers that ask for it, and records that in step.
// The error of a mismatch has the status [report.Fail].
func (b *Binding) Judge(ctx context.Context, step *report.Step) error {
	defer b.findScalesAhead(ctx)()
	for _, buf := range b.buffers {
		if buf.arg != nil && buf.arg.save != "" {
			defer func() { buf.readSaved = nil }()
			if err := b.save(ctx, buf); err != nil {
				return fmt.Errorf("saving %s: %w", buf.arg.save, err)
			}
			step.Saved = append(step.Saved, buf.arg.save)
		}
	}
	problems, err := b.changedConstants(ctx)
	if err != nil {
		return err
	}
	if err := b.compareAll(ctx, step, nil, problems); err != nil {
		return err
	}
	step.Message = "nothing was compared"
	if *step.Compared > 0 {
		step.Message = elements(*step.Compared) + " as wanted"
	} else if b.list.Kept != nil {
		step.Message = "ran as the reference"
	}
	return nil
}

// JudgeAgain compares the buffers after a timed run. step holds the first run's tolerances, and gets any mismatch.
func (b *Binding) JudgeAgain(ctx context.Context, step *report.Step) error {
	var again report.Step
	err := b.compareAll(ctx, &again, step.Tolerances, nil)
	step.Mismatch = again.Mismatch
	return err
}

// compareAll adds to the problems that have been found. first are the first run's tolerances, if this is a later run.
func (b *Binding) compareAll(ctx context.Context, step *report.Step, first []report.Tolerance, problems []string) error {
	step.Compared = new(0)
	for _, buf := range b.buffers {
		if !buf.judged() {
			continue
		}
		problem, err := b.compare(ctx, buf, step, first)
		if err == nil && problem == "" {
			problem, err = b.keep(ctx, buf)
		}
		if err != nil {
			return err
		}
		if problem != "" {
			problems = append(problems, fmt.Sprintf("argument %d: %s", buf.position+1, problem))
		}
	}
	if len(problems) > 0 {
		return wrongResult(strings.Join(problems, "; "))
	}
	return nil
}

// compare says what is wrong with a buffer, if anything is.
func (b *Binding) compare(ctx context.Context, buf *buffer, step *report.Step, first []report.Tolerance) (problem string, err error) {
	want, sample, err := b.wanted(buf)
	rule := array.Rule{Poisoned: buf.arg.poisoned(), Partial: buf.arg.partial || buf.arg.keepPartial}
	if want == nil && (!rule.Poisoned || rule.Partial) || err != nil {
		return "", err
	}
	if want != nil {
		rule.Want, rule.AsWanted = &want.Array, want.partial
	}
	if want != nil && !buf.contents.Type.Exact() {
		if err := b.setTolerances(ctx, buf, want, &rule); err != nil {
			return "", err
		}
		// Among many inputs, some make a lone sum cancel. That must not leave it without any tolerance.
		if i := slices.IndexFunc(first, func(t report.Tolerance) bool { return t.Arg == buf.position }); i >= 0 {
			atol, _ := strconv.ParseFloat(string(first[i].Atol), 64)
			rule.Atol = max(rule.Atol, atol)
		}
		used := report.Tolerance{Arg: buf.position, Rtol: rounded(rule.Rtol), Atol: rounded(rule.Atol)}
		if rule.SmallAtol > 0 {
			used.SmallAtol, used.SmallUpTo = rounded(rule.SmallAtol), rounded(rule.SmallUpTo)
		}
		step.Tolerances = append(step.Tolerances, used)
	}
	got := sample.Of(b.result(ctx, buf))
	verdict, err := array.Compare(ctx, got, rule)
	if err != nil {
		return "", err
	}
	*step.Compared += verdict.Compared
	where := "in a sample of the buffer"
	if verdict.First = sample.Index(verdict.First); sample == (array.Sample{}) {
		where = verdict.Where.Describe(got.Shape)
	}
	if want != nil && verdict.Wrong > 0 && step.Mismatch == nil {
		step.Mismatch = &report.Mismatch{
			Arg: buf.position, Count: verdict.Wrong, First: verdict.First, Where: where,
			Got: report.Number(verdict.Got.String()), Want: report.Number(verdict.Want.String()), MaxError: report.Float(verdict.MaxError, 64),
		}
	}
	problem = explain(verdict, rule, got.Shape.Len(), buf.contents.Shape.Index)
	if verdict.Wrong > 0 && where != "" {
		problem += "; " + where
	}
	return problem, nil
}

// underflow is the error that the smallest values of a type may have: what rounding adds
// to a tiny f16 or fp8, and for the wider types all that a GPU may flush to zero.
var underflow = map[array.Type]float64{
	{Class: array.Float, Size: 2}: 0x1p-25, {Class: array.BFloat, Size: 2}: 0x1p-126, {Class: array.Float, Size: 4}: 0x1p-126,
	{Class: array.E4M3, Size: 1}: 0x1p-9, {Class: array.E5M2, Size: 1}: 0x1p-16,
}

// coarsestSum is the relative error of a sum's terms at worst: even an fp8 result is computed in at least 16 bits.
const coarsestSum = 2e-2

func (b *Binding) setTolerances(ctx context.Context, buf *buffer, want *expected, rule *array.Rule) error {
	rule.Rtol = *cmp.Or(b.list.Rtol, new(buf.contents.Type.DefaultRtol()))
	if b.list.Atol != nil {
		rule.Atol = *b.list.Atol
		return nil
	}
	scale, err := want.scaleOf(ctx)
	atol := func(scale float64) float64 {
		if b.list.Rtol == nil && scale > 0 {
			return max(min(rule.Rtol, coarsestSum)*scale, underflow[buf.contents.Type.Part()])
		}
		return rule.Rtol * scale
	}
	rule.Atol, rule.SmallAtol, rule.SmallUpTo = atol(scale.Main), atol(scale.Small), scale.SmallUpTo
	return err
}

// expected is a wanted array. Its scale costs more than a comparison, so it is found once, when it is first needed.
type expected struct {
	array.Array
	partial bool // it is a reference's, and its poison marks what may stay unwritten
	mu      sync.Mutex
	scale   *array.Scale
}

func (e *expected) scaleOf(ctx context.Context) (array.Scale, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.scale == nil {
		scale, err := array.ScaleOf(ctx, e.Array)
		if err != nil {
			return scale, err
		}
		e.scale = &scale
	}
	return *e.scale, nil
}

// minScaledAhead is the fewest elements whose scale repays a goroutine.
const minScaledAhead = 1 << 18

// findScalesAhead uses the cores while results cross the bus. The comparison meets any error again.
func (b *Binding) findScalesAhead(ctx context.Context) (wait func()) {
	var finding sync.WaitGroup
	for _, buf := range b.buffers {
		if buf.want != nil && b.list.Atol == nil && !buf.contents.Type.Exact() && buf.contents.Shape.Len() >= minScaledAhead {
			finding.Go(func() { _, _ = buf.want.scaleOf(ctx) })
		}
	}
	return finding.Wait
}

func explain(v array.Verdict, rule array.Rule, compared int, index func(int) string) string {
	const unwritten = "never written, or computed from poison"
	switch {
	case rule.Partial && !rule.AsWanted && v.Compared == 0 && v.Unwritten > 0:
		return "every element was " + unwritten
	case v.Wrong == 0:
		return ""
	}
	share := fmt.Sprintf("%s of %s", humanize.Comma(int64(v.Wrong)), elements(compared))
	if rule.Partial && v.Wrong == v.Unwritten-v.Excused {
		return fmt.Sprintf("%s that the reference wrote were %s, the first at %s", share, unwritten, index(v.First))
	} else if !rule.Partial && v.Wrong == v.Unwritten {
		return fmt.Sprintf("%s %s, the first at %s (add fill=0 or partial if that is meant)", share, unwritten, index(v.First))
	}
	problem := fmt.Sprintf("%s wrong, the first at %s: got %v, want %v; largest error %.6g", share, index(v.First), v.Got, v.Want, v.MaxError)
	if !rule.Partial && v.Unwritten > 0 {
		problem += fmt.Sprintf("; %s %s", humanize.Comma(int64(v.Unwritten)), unwritten)
	}
	return problem
}

func rounded(x float64) report.Number { return report.Number(fmt.Sprintf("%.7g", x)) }

func elements(count int) string {
	return humanize.Comma(int64(count)) + " " + english.PluralWord(count, "element", "")
}
