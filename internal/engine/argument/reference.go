package argument

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/internal/array"
	"github.com/hiploader/hiploader/internal/array/shm"
)

// A check and its reference may have different scalars, so their buffers are paired by order: the first with the first, and so on.

// Results are what a reference left in its buffers, in its first run and in each timed one.
// They stay in the host's memory, which no code under test can read.
type Results struct {
	runs   int    // that are timed
	secret uint64 // from which the timed runs' inputs and samples are drawn, so that no code can foresee them
	varied []int  // the buffers whose contents differ between runs
	arrays map[resultKey]*expected
	// inputs holds the first of the timed runs' random inputs, since drawing them takes longer than most runs.
	inputs     map[resultKey]array.Array
	inputBytes int
}

type resultKey struct{ run, buffer int }

// keptElements bounds what is kept of one buffer over all timed runs. Beyond it, each run is compared on a sample.
const keptElements = 128 << 20

// keptInputBytes bounds [Results.inputs].
const keptInputBytes = 512 << 20

// NewResults makes room for a reference that is timed that many times.
func NewResults(runs int) *Results {
	return &Results{runs: runs, secret: rand.Uint64(), arrays: map[resultKey]*expected{}, inputs: map[resultKey]array.Array{}}
}

// seed is that of a timed run's inputs. It fits the flag and the key.
func (r *Results) seed(run int) uint64 { return rand.NewPCG(r.secret, uint64(run)).Uint64() >> 1 }

// sample is the part of a buffer that a run is judged on.
func (r *Results) sample(run, elements int) array.Sample {
	if r == nil || run == 0 {
		return array.Sample{}
	}
	return array.NewSample(elements, keptElements/r.runs, r.seed(-run))
}

// buffers returns the arguments that are buffers, or null in place of one.
func (l *List) buffers() (args []*Arg) {
	for i := range l.Args {
		if arg := &l.Args[i]; arg.isBuffer() || arg.null {
			args = append(args, arg)
		}
	}
	return args
}

// NeedsReference reports whether a buffer has want=ref.
func (l *List) NeedsReference() bool {
	return slices.ContainsFunc(l.Args, func(a Arg) bool { return a.want != nil && a.want.reference })
}

// Compares reports whether a buffer has a want.
func (l *List) Compares() bool {
	return slices.ContainsFunc(l.Args, func(a Arg) bool { return a.want != nil })
}

// WithoutReference returns a copy of the list with no want=ref.
func (l List) WithoutReference() List {
	l.Args = slices.Clone(l.Args)
	for i := range l.Args {
		if want := l.Args[i].want; want != nil && want.reference {
			l.Args[i].want = nil
		}
	}
	return l
}

// WithInputsOf returns a reference's list with a candidate's inputs. It saves and compares nothing.
func (l List) WithInputsOf(candidate *List) (List, error) {
	l.Args, l.Seed = slices.Clone(l.Args), candidate.Seed
	own := l.buffers()
	for _, arg := range own {
		arg.want, arg.save, arg.keep = nil, "", false
	}
	for i, given := range candidate.buffers() {
		if i >= len(own) || own[i].null {
			if given.want != nil && given.want.reference {
				return l, fmt.Errorf("buffer %d (%s) has want=ref, but the reference has no such buffer", i+1, given.text)
			}
			continue
		}
		arg := own[i]
		isInput := !given.null && !given.poisoned() && !arg.staysPoisoned(given)
		if given.isNew() && arg.isNew() && (isInput && given.elem != arg.elem || (isInput || given.want != nil) && given.shape.Len() != arg.shape.Len()) {
			return l, fmt.Errorf("buffer %d is %s, but the reference's is %s: buffers are paired in order, and must agree", i+1, given.text, arg.text)
		}
		if isInput {
			arg.value, arg.elem, arg.shape, arg.fill, arg.stream = given.value, given.elem, given.shape, given.fill, given.stream
		}
	}
	return l, nil
}

// staysPoisoned reports whether a reference's buffer keeps its poison, though the candidate's has a fill. That is so for an output or
// scratch of another form, and for floats that a candidate adds to from zero: poison shows if the reference misses one, or reads it.
func (a *Arg) staysPoisoned(given *Arg) bool {
	otherForm := given.elem != a.elem || given.shape.Len() != a.shape.Len()
	return a.poisoned() && given.uniform() && (otherForm || given.fill == "0" && given.want != nil && !given.elem.Exact())
}

// KeepFor has a reference's list keep the buffers that a candidate compares.
func (l *List) KeepFor(candidate *List) {
	own := l.buffers()
	for i, given := range candidate.buffers() {
		if i < len(own) && given.want != nil && !own[i].null {
			own[i].keep, own[i].keepPartial = true, own[i].keepPartial || given.partial
		}
	}
}

// Inputs is equal for two versions of one list if their buffers start alike.
func (l *List) Inputs() (key string) {
	for _, arg := range l.buffers() {
		key += fmt.Sprintf("%q %v %v %q ", arg.path, arg.elem, arg.shape, arg.fill)
		if arg.random() {
			key += fmt.Sprintln(arg.stream, l.Seed)
		}
	}
	return key
}

// Texts are the arguments as they were written.
func (l *List) Texts() (texts []string) {
	for _, arg := range l.Args {
		texts = append(texts, arg.text)
	}
	return texts
}

// results are those that decide the timed runs' inputs, or nil if there is no reference.
func (l *List) results() *Results {
	if l.Wanted != nil {
		return l.Wanted
	}
	return l.Kept
}

// chooseVaried decides which inputs differ between timed runs: the random ones. If there are none, it is the floats
// that hold fractions, and are scaled. Whole numbers may be indices or masks, which cannot change without harm.
func (b *Binding) chooseVaried(ctx context.Context) error {
	kept, wanted := b.list.Kept, b.list.Wanted
	if kept == nil {
		return nil
	}
	if wanted != nil { // this reference has one of its own
		kept.secret, kept.varied = wanted.secret, wanted.varied
		return nil
	}
	anyRandom := slices.ContainsFunc(b.list.buffers(), (*Arg).random)
	kept.varied = nil
	for _, buf := range b.buffers {
		if buf.arg == nil || buf.arg.poisoned() {
			continue
		}
		varies, err := buf.arg.random(), error(nil)
		if !anyRandom {
			if varies, err = array.HasFractions(ctx, buf.contents); err != nil {
				return err
			}
		}
		if varies {
			kept.varied = append(kept.varied, buf.order)
		}
	}
	return nil
}

// Varies reports whether the inputs of the timed runs differ.
func (b *Binding) Varies() bool {
	results := b.list.results()
	return results != nil && len(results.varied) > 0
}

// Inputs says how those of the current run differ from the first run's. It is empty if they do not.
func (b *Binding) Inputs() string {
	switch {
	case b.run == 0 || !b.Varies():
		return ""
	case slices.ContainsFunc(b.list.buffers(), (*Arg).random):
		return fmt.Sprintf("seed %d", b.list.results().seed(b.run))
	}
	return fmt.Sprintf("inputs scaled by %.4g", b.factor())
}

func (b *Binding) factor() float64 { return 0.5 + float64(b.list.results().seed(b.run))/(1<<64) }

// varied returns what the buffer starts the current run with, if that differs from the first run.
func (b *Binding) varied(ctx context.Context, buf *buffer) (contents array.Array, differs bool, err error) {
	results := b.list.results()
	switch {
	case b.run == 0 || results == nil || buf.arg == nil || buf.arg.poisoned() || !slices.Contains(results.varied, buf.order):
		return contents, false, nil
	case buf.arg.random():
		key := resultKey{b.run, buf.order}
		if kept, found := results.inputs[key]; found {
			return kept, true, nil
		}
		contents, err = buf.arg.contents(results.seed(b.run))
		if err == nil && results == b.list.Kept && results.inputBytes+contents.Bytes() <= keptInputBytes {
			contents, err = array.Held(ctx, contents)
			results.inputs[key], results.inputBytes = contents, results.inputBytes+contents.Bytes()
		}
		return contents, true, err
	}
	return array.Scaled(buf.contents, b.factor()), !buf.contents.Type.Exact(), nil
}

// wanted returns what the sample of a buffer must hold after the current run, or nil.
func (b *Binding) wanted(buf *buffer) (*expected, array.Sample, error) {
	want, results := buf.arg.want, b.list.Wanted
	if want == nil || !want.reference && (b.run == 0 || !b.Varies()) {
		return buf.want, array.Sample{}, nil
	}
	var result *expected
	found := false
	if results != nil {
		result, found = results.arrays[resultKey{b.run, buf.order}]
	}
	switch {
	case !found && want.reference:
		return nil, array.Sample{}, fmt.Errorf("argument %d has want=ref, but no reference gave a result for it", buf.position+1)
	case !found: // what is wanted holds only for the first inputs
		return nil, array.Sample{}, nil
	}
	sample := results.sample(b.run, buf.contents.Shape.Len())
	got, reshaped := sample.Of(buf.contents), result.Array
	if reshaped.Shape.Len() == got.Shape.Len() {
		reshaped.Shape = got.Shape
	}
	if err := array.Comparable(got, reshaped); err != nil {
		return nil, sample, fmt.Errorf("argument %d: the reference's buffer: %w", buf.position+1, err)
	}
	return result, sample, nil
}

// keep adds a reference's buffer to its results. It says so if they would let wrong code pass:
// a GPU turns poison into an ordinary NaN, which any code that reads an unfilled input would match.
func (b *Binding) keep(ctx context.Context, buf *buffer) (problem string, err error) {
	kept := b.list.Kept
	if kept == nil || !buf.arg.keep {
		return "", nil
	}
	sample := kept.sample(b.run, buf.contents.Shape.Len())
	result := &expected{partial: buf.arg.partial && buf.arg.poisoned()}
	result.Array, err = array.Held(ctx, sample.Of(b.result(ctx, buf)))
	kept.arrays[resultKey{b.run, buf.order}] = result
	if err != nil || b.run > 0 || buf.arg.want != nil || result.Type.Exact() && !buf.arg.poisoned() {
		return "", err
	}
	if blank, err := array.Blank(ctx, result.Array); !blank {
		return "", err
	}
	return "every element is NaN or was never written, so it shows nothing (has each input a fill?)", nil
}

// Size describes the problem by the shapes of its inputs. It leaves out buffers that start as zeros, which may be scratch.
func (l *List) Size() string {
	var inputs []string
	for _, arg := range l.buffers() {
		if arg.path != "" && !shm.IsName(arg.path) {
			inputs = append(inputs, filepath.Base(arg.path))
		} else if arg.isNew() && !arg.poisoned() && arg.fill != "0" {
			base, _, _ := strings.Cut(arg.text, ",")
			inputs = append(inputs, strings.TrimSpace(base[strings.Index(base, ":")+1:]))
		}
	}
	return strings.Join(inputs, ", ")
}
