package argument

import (
	"cmp"
	"context"
	"fmt"
	"strings"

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
	step.Compared = new(0)
	problems, err := b.changedConstants(ctx)
	if err != nil {
		return err
	}
	for _, buf := range b.buffers {
		if buf.arg == nil || buf.arg.save == "" && buf.want == nil {
			continue
		}
		if buf.arg.save != "" {
			if err := b.list.saveArray(ctx, buf.arg.save, b.result(ctx, buf)); err != nil {
				return fmt.Errorf("saving %s: %w", buf.arg.save, err)
			}
			step.Saved = append(step.Saved, buf.arg.save)
		}
		problem, err := b.compare(ctx, buf, step)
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
	step.Message = "nothing was compared"
	if *step.Compared > 0 {
		step.Message = elements(*step.Compared) + " as wanted"
	}
	return nil
}

// compare says what is wrong with a buffer, if anything is.
func (b *Binding) compare(ctx context.Context, buf *buffer, step *report.Step) (problem string, err error) {
	rule := array.Rule{Want: buf.want, Poisoned: buf.arg.isNew() && buf.arg.fill == "", Partial: buf.arg.partial}
	if buf.want == nil && (!rule.Poisoned || rule.Partial) {
		return "", nil
	}
	if buf.want != nil && !buf.contents.Type.Exact() {
		if err := b.setTolerances(ctx, buf, &rule); err != nil {
			return "", err
		}
		used := report.Tolerance{Arg: buf.position, Rtol: rounded(rule.Rtol), Atol: rounded(rule.Atol)}
		if rule.SmallAtol > 0 {
			used.SmallAtol, used.SmallUpTo = rounded(rule.SmallAtol), rounded(rule.SmallUpTo)
		}
		step.Tolerances = append(step.Tolerances, used)
	}
	verdict, err := array.Compare(ctx, b.result(ctx, buf), rule)
	if err != nil {
		return "", err
	}
	*step.Compared += verdict.Compared
	if buf.want != nil && verdict.Wrong > 0 && step.Mismatch == nil {
		step.Mismatch = &report.Mismatch{
			Arg: buf.position, Count: verdict.Wrong, First: verdict.First,
			Got: report.Number(verdict.Got.String()), Want: report.Number(verdict.Want.String()), MaxError: report.Float(verdict.MaxError, 64),
		}
	}
	return explain(verdict, rule, buf.contents.Shape), nil
}

// underflow is the error that the smallest values of a type may have: what rounding adds
// to a tiny f16, and for the wider types all that a GPU may flush to zero.
var underflow = map[array.Type]float64{
	{Class: array.Float, Size: 2}: 0x1p-25, {Class: array.BFloat, Size: 2}: 0x1p-126, {Class: array.Float, Size: 4}: 0x1p-126,
}

func (b *Binding) setTolerances(ctx context.Context, buf *buffer, rule *array.Rule) error {
	rule.Rtol = *cmp.Or(b.list.Rtol, new(buf.contents.Type.DefaultRtol()))
	if b.list.Atol != nil {
		rule.Atol = *b.list.Atol
		return nil
	}
	scale, err := buf.scale(ctx)
	atol := func(scale float64) float64 {
		if b.list.Rtol == nil && scale > 0 {
			return max(rule.Rtol*scale, underflow[buf.contents.Type.Part()])
		}
		return rule.Rtol * scale
	}
	rule.Atol, rule.SmallAtol, rule.SmallUpTo = atol(scale.Main), atol(scale.Small), scale.SmallUpTo
	return err
}

// scale needs no estimate if one number is wanted throughout.
func (b *buffer) scale(ctx context.Context) (array.Scale, error) {
	if b.arg.want.number == nil {
		return array.ScaleOf(ctx, *b.want)
	}
	number, err := b.arg.want.number.As(b.contents.Type)
	return array.ScaleOfOne(number), err
}

func explain(v array.Verdict, rule array.Rule, shape array.Shape) string {
	const unwritten = "never written, or computed from poison"
	switch {
	case rule.Partial && v.Compared == 0 && v.Unwritten > 0:
		return "every element was " + unwritten
	case v.Wrong == 0:
		return ""
	}
	share := fmt.Sprintf("%s of %s", humanize.Comma(int64(v.Wrong)), elements(shape.Len()))
	if !rule.Partial && v.Wrong == v.Unwritten {
		return fmt.Sprintf("%s %s, the first at %s (add fill=0 or partial if that is meant)", share, unwritten, shape.Index(v.First))
	}
	problem := fmt.Sprintf("%s wrong, the first at %s: got %v, want %v; largest error %.6g", share, shape.Index(v.First), v.Got, v.Want, v.MaxError)
	if !rule.Partial && v.Unwritten > 0 {
		problem += fmt.Sprintf("; %s %s", humanize.Comma(int64(v.Unwritten)), unwritten)
	}
	return problem
}

func rounded(x float64) report.Number { return report.Number(fmt.Sprintf("%.7g", x)) }

func elements(count int) string {
	return humanize.Comma(int64(count)) + " " + english.PluralWord(count, "element", "")
}
