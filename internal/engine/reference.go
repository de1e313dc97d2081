package engine

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine/argument"
	"github.com/hiploader/hiploader/internal/engine/timing"
)

// maxReferenceRepeat bounds the timed runs whose results are kept.
const maxReferenceRepeat = 10_000

// keptBuilds is how many builds of a reference keep their results. The macros of a sweep can make one for each variant.
const keptBuilds = 16

// Reference is the code that candidates are judged against, with their inputs. The first
// of them to reach a device runs it, and the others share its results.
type Reference struct {
	check  *Check
	source *Check // from which check was made
	// rebuilt says that check has its candidate's macros, so it shares the results of others only if they make the same code.
	rebuilt bool
	*referenceRuns
}

// referenceRuns holds a reference's results for as long as a check is waiting for them.
type referenceRuns struct {
	running sync.Mutex
	mu      sync.Mutex
	users   int
	done    []*outcome // the latest last
}

// outcome is a finished run of a reference.
type outcome struct {
	build   [sha256.Size]byte // of the compiled code
	step    report.Step
	results *argument.Results
}

// References pairs candidates with references, so that each runs once for each input.
type References map[referenceKey]*Reference

type referenceKey struct {
	check  *Check // nil for a file
	inputs string
	timing timing.Options
}

// Link makes another check, which is already linked to any reference of its own, the reference of candidate.
// If they have the same inputs, that check's own run is the one that its candidates share.
func (r References) Link(candidate, reference *Check) error {
	if _, impossible := candidate.Code.(Impossible); impossible {
		return nil
	}
	switch {
	case !candidate.Args.Compares():
		return errors.New("there is a reference, but nothing is compared with it: add want=ref to an output buffer")
	case candidate.Timing.Repeat > maxReferenceRepeat:
		return fmt.Errorf("repeat is %d, but with a reference it must be at most %d", candidate.Timing.Repeat, maxReferenceRepeat)
	case reference.Expect.Fault != "":
		return fmt.Errorf("the reference %s is meant to fault, so it gives no results", reference.Name)
	}
	args, err := reference.Args.WithInputsOf(&candidate.Args)
	if err != nil {
		return err
	}
	key, sameInputs := referenceKey{reference, args.Inputs(), candidate.Timing}, args.Inputs() == reference.Args.Inputs()
	if sameInputs && candidate.Timing.Repeat == 0 {
		key.timing = reference.Timing
	}
	if r[key] == nil {
		check := *reference
		check.Timing, check.serves, check.Reference = key.timing, nil, nil
		r[key] = &Reference{check: &check, source: reference, referenceRuns: &referenceRuns{}}
		switch {
		case !sameInputs:
			check.Args = args
		case key.timing == reference.Timing:
			check.Args.Args, reference.serves = slices.Clone(check.Args.Args), r[key]
		default:
			check.Args = *check.Args.WithoutSaving()
		}
		if sameInputs && reference.Reference != nil {
			err = r.Link(&check, reference.Reference.source)
		}
	}
	candidate.Reference = r[key]
	candidate.Reference.check.Args.KeepFor(&candidate.Args)
	return err
}

// LinkFile makes the same launch or call, from another file, the reference of candidate. All
// the candidates that r is given must differ in nothing but their files, macros, shapes and arguments.
func (r References) LinkFile(candidate *Check, name, path string) (err error) {
	reference, shape := *candidate, ""
	switch code := candidate.Code.(type) {
	case Launch:
		code.File, code.Text = path, ""
		reference.Code, shape = code, fmt.Sprint(code.Kernel, code.Shape)
	case Call:
		code.Files, code.Text = []string{path}, ""
		reference.Code = code
	default:
		return nil
	}
	reference.Name, reference.Expect.Fault, reference.Expect.Phase, reference.Swept = name, "", "", nil
	if reference.Args, err = candidate.Args.WithInputsOf(&candidate.Args); err != nil {
		return err
	}
	if err := (References{}).Link(candidate, &reference); err != nil {
		return err
	}
	key := referenceKey{inputs: fmt.Sprintf("%q %q", shape, reference.Args.Texts())}
	if r[key] == nil {
		r[key] = candidate.Reference
	}
	candidate.Reference.referenceRuns, candidate.Reference.rebuilt = r[key].referenceRuns, true
	return nil
}

// HoldReferences keeps the results of the references that the check uses or gives, until release is called.
// Submit does so too. Whoever has more checks to submit holds theirs first, so that no reference runs twice.
func (c *Check) HoldReferences() (release func()) {
	change := func(by int) {
		for _, first := range []*Reference{c.serves, c.Reference} {
			for r := first; r != nil; r = r.check.Reference {
				r.mu.Lock()
				if r.users += by; r.users == 0 {
					r.done = nil
				}
				r.mu.Unlock()
			}
		}
	}
	change(1)
	return func() { change(-1) }
}

// hidden lists the files that the check's code must not read: its wanted values, and its reference with what that wants and saves.
func (c *Check) hidden() []string {
	_, files, _ := c.Args.Files()
	if c.Reference == nil {
		return files
	}
	source := c.Reference.source
	_, _, saved := source.Args.Files()
	inputs, _, _ := c.Args.Files()
	own := slices.Concat(c.Code.inputs(), inputs)
	theirs := slices.DeleteFunc(slices.Concat(source.Code.inputs(), source.hidden(), saved), func(path string) bool {
		return slices.ContainsFunc(own, func(other string) bool { return sameFile(path, other) })
	})
	return append(files, theirs...)
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, otherErr := os.Stat(b)
	return a == b || err == nil && otherErr == nil && os.SameFile(first, second)
}

// withReference returns what runs the check: run, once the reference has passed. A check
// that is itself a reference gives the step of the run that it shares with its candidates.
func (t *task) withReference(run func()) func() {
	shared := t.serves
	return func() {
		if r := shared; r != nil {
			shared = nil // any further runs are its own
			t.emit(r.run(t).step)
			return
		}
		if t.Reference == nil {
			run()
			return
		}
		if t.against = t.Reference.run(t); t.against.step.Status != report.Pass {
			t.emit(t.against.refusal(t.Sweep != ""))
			return
		}
		check := *t.Check
		t.Check, check.Args.Wanted = &check, t.against.results
		run()
	}
}

// run returns the outcome of the reference, which it runs for t unless that has been done.
func (r *Reference) run(t *task) *outcome {
	r.running.Lock()
	defer r.running.Unlock()
	r.mu.Lock()
	done := r.done
	r.mu.Unlock()
	if !r.rebuilt && len(done) > 0 {
		return done[0]
	}
	check, o := *r.check, &outcome{results: argument.NewResults(r.check.Timing.Repeat)}
	check.Args.Kept, check.Args.Shared = o.results, t.Args.Shared
	own := &task{Check: &check, ctx: t.ctx, engine: t.engine, config: check.configure(t.engine.options.Config), onStep: func(s report.Step) { o.step = s }}
	if own.config.Backend == t.config.Backend {
		own.prepare(t.device)
	} else {
		own.prepare(t.engine.queueFor(own.config).first)
	}
	o.build = sha256.Sum256(own.image)
	if i := slices.IndexFunc(done, func(earlier *outcome) bool { return earlier.build == o.build }); i >= 0 && own.prepared {
		return done[i]
	}
	if own.run(); t.ctx.Err() == nil && (own.prepared || !r.rebuilt) {
		r.mu.Lock()
		r.done = append(slices.Clone(done[max(0, len(done)+1-keptBuilds):]), o)
		r.mu.Unlock()
	}
	return o
}

// refusal is the step of a candidate whose reference did not pass.
func (o *outcome) refusal(swept bool) report.Step {
	s := o.step
	step := report.Step{Status: report.Error, Phase: report.Start, Output: s.Output, Hint: s.Hint, Device: s.Device}
	step.Message = fmt.Sprintf("the reference %s did not pass, so nothing can be judged: %s", s.Name, s.Message)
	if s.Status == report.Unavailable || s.Status == report.Skip && swept {
		step.Status, step.Message = s.Status, fmt.Sprintf("the reference %s: %s", s.Name, s.Message)
	}
	return step
}

// compareWithReference names the reference in a candidate's step, and adds the speed-up.
func (t *task) compareWithReference(s *report.Step) {
	if t.against == nil {
		return
	}
	s.Reference = t.against.step.Name
	if theirs, ours := t.against.step.KernelSeconds, s.KernelSeconds; theirs != nil && ours != nil && ours.Median > 0 {
		s.Speedup = theirs.Median / ours.Median
	}
}
