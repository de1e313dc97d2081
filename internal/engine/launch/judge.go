package launch

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/array"
	"github.com/hiploader/hiploader/internal/array/npy"
)

// wrongResult is the error of a kernel that ran, and did not give what was wanted.
type wrongResult string

func (w wrongResult) Error() string       { return string(w) }
func (wrongResult) Status() report.Status { return report.Fail }

// judge saves and compares every buffer that asks for it.
func (r *run) judge(ctx context.Context) error {
	r.step.Compared = new(0)
	var problems []string
	for _, b := range r.buffers {
		if b.arg == nil || b.arg.save == "" && b.want == nil {
			continue
		}
		if b.arg.save != "" {
			if err := npy.Save(ctx, b.arg.save, r.result(ctx, b)); err != nil {
				return fmt.Errorf("saving %s: %w", b.arg.save, err)
			}
			r.step.Saved = append(r.step.Saved, b.arg.save)
		}
		problem, err := r.compare(ctx, b)
		if err != nil {
			return err
		}
		if problem != "" {
			problems = append(problems, fmt.Sprintf("argument %d: %s", b.position+1, problem))
		}
	}
	if len(problems) > 0 {
		return wrongResult(strings.Join(problems, "; "))
	}
	r.step.Message = "nothing was compared"
	if *r.step.Compared > 0 {
		r.step.Message = elements(*r.step.Compared) + " as wanted"
	}
	return nil
}

// compare says what is wrong with a buffer, if anything is.
func (r *run) compare(ctx context.Context, b *buffer) (problem string, err error) {
	rule := array.Rule{Want: b.want, Poisoned: b.arg.isNew() && b.arg.fill == "", Partial: b.arg.partial}
	if b.want == nil && (!rule.Poisoned || rule.Partial) {
		return "", nil
	}
	if b.want != nil && !b.contents.Type.Exact() {
		if rule.Rtol, rule.Atol, err = r.tolerances(ctx, b); err != nil {
			return "", err
		}
		r.step.Tolerances = append(r.step.Tolerances, report.Tolerance{Arg: b.position, Rtol: rounded(rule.Rtol), Atol: rounded(rule.Atol)})
	}
	verdict, err := array.Compare(ctx, r.result(ctx, b), rule)
	if err != nil {
		return "", err
	}
	*r.step.Compared += verdict.Compared
	if b.want != nil && verdict.Wrong > 0 && r.step.Mismatch == nil {
		r.step.Mismatch = &report.Mismatch{
			Arg: b.position, Count: verdict.Wrong, First: verdict.First,
			Got: report.Number(verdict.Got.String()), Want: report.Number(verdict.Want.String()), MaxError: report.Float(verdict.MaxError, 64),
		}
	}
	return explain(verdict, rule, b.contents.Shape), nil
}

// halfRounding is what rounding to f16 may add to a tiny value. The outputs of
// a long softmax are that small.
const halfRounding = 0x1p-25

func (r *run) tolerances(ctx context.Context, b *buffer) (rtol, atol float64, err error) {
	rtol = b.contents.Type.DefaultRtol()
	if r.check.Rtol != nil {
		rtol = *r.check.Rtol
	}
	if r.check.Atol != nil {
		return rtol, *r.check.Atol, nil
	}
	sample := *b.want
	if b.arg.want.number != nil {
		sample.Shape = nil // one element tells all
	}
	median, err := array.MedianMagnitude(ctx, sample)
	atol = rtol * median
	if b.contents.Type == (array.Type{Class: array.Float, Size: 2}) && r.check.Rtol == nil {
		atol = max(atol, halfRounding)
	}
	return rtol, atol, err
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
