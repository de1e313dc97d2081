package rtc

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/internal/compile/run"
)

// The names that a log gives to text that is not the user's source.
const (
	optionsFile = "<options>"
	namesFile   = "<name expressions>"
	probesFile  = "<kernel types>"
)

// attempt is what is compiled along with the user's source.
type attempt struct {
	includes []string
	probes   probes
	headers  map[string]string // replace files on disk
}

// compile returns an image that describes itself. As a rule the compiler runs
// once. It runs again if the source needs a header that it does not include, or
// if a scan of it did not find its extern "C" kernels.
func (b *build) compile() (image []byte, log string, err error) {
	a := attempt{probes: guessProbes(b.program)}
	t, err := b.try(a)
	for err != nil && b.amend(&a, t.log) {
		t, err = b.try(a)
	}
	if err != nil {
		return nil, t.log, err
	}
	if err := b.checkReplacements(a.headers); err != nil {
		return nil, t.log, err
	}
	if image, err = b.annotate(t, a, nil); err != nil {
		return nil, t.log, err
	}
	file, err := codeobject.Read(image)
	if err != nil {
		return nil, t.log, err
	}
	if missed, all := untypedKernels(file); missed {
		a.probes.kernels, a.probes.namespaces = all, namespacesOf(b.program)
		if again, err := b.try(a); err == nil {
			image, err = b.annotate(again, a, b.withChecks(again))
			return image, t.log, err
		}
	}
	if checked := b.withChecks(t); checked != nil {
		image, err = b.annotate(t, a, checked)
	}
	return image, t.log, err
}

// amend changes an attempt that failed, unless the fault is the user's.
func (b *build) amend(a *attempt, log string) bool {
	if headers := b.withoutMarks(); len(headers) > len(a.headers) {
		a.headers = headers
		return true
	}
	before := len(a.includes)
	for _, header := range b.dialect.onDemand {
		if !slices.Contains(a.includes, header.name) && header.needed().MatchString(log) {
			a.includes = append(a.includes, header.name)
		}
	}
	if len(a.includes) > before {
		return true
	}
	if a.probes.count() > 0 && (strings.Contains(log, probesFile) || strings.Contains(log, codeobject.ReservedPrefix+"type")) {
		a.probes = probes{}
		return true
	}
	return false
}

func (b *build) try(a attempt) (translation, error) {
	var prelude string
	for _, header := range append([]string{preludeHeader}, a.includes...) {
		prelude += fmt.Sprintf("#include <%s>\n", header)
	}
	text, options := b.usePrecompiled(prelude)
	if text == "" || len(a.headers) > 0 {
		text, options = prelude+b.named(b.directives, b.program.Source), b.program.Options
	}
	var source strings.Builder
	source.WriteString(text)

	expressions := a.probes.write(&source)
	for _, name := range b.program.Names {
		expressions = append(expressions, "&"+nameOf(name))
	}
	if b.dialect == nvrtc && b.directives != "" && !slices.Contains(options, warningsAreErrors) {
		source.WriteString(run.Named(optionsFile, redefinitions(b.directives, expressions)))
	}
	source.WriteString(run.Named(namesFile, ""))

	t, err := b.library.compile(b.dialect.programName(b.scratch), source.String(), a.headers, options, expressions, b.output())
	t.log = b.tidy(t.log)
	return b.prune(t), err
}

// named gives the directives and the source their names for the log.
func (b *build) named(directives, source string) string {
	// The last line may end with a backslash.
	return run.Named(optionsFile, directives) + run.Named(cmp.Or(b.program.File, run.UnnamedSource), source) + "\n"
}

// nameOf is a name expression on one line, without its &.
func nameOf(expression string) string {
	return strings.TrimLeft(strings.Join(strings.Fields(expression), " "), "& ")
}

// output names the library's function that gives the image.
func (b *build) output() string {
	switch {
	case strings.HasPrefix(b.arch, "sm_"):
		return "CUBIN"
	case strings.HasPrefix(b.arch, "compute_"):
		return "PTX"
	}
	return "Code"
}

// tidy takes the scratch folder and the wrapper around the source out of a log.
func (b *build) tidy(log string) string {
	wrapper := regexp.MustCompile(`(?m)^In file included from .*` + regexp.QuoteMeta(mainFile) + `:\d+:\n`)
	return strings.NewReplacer(
		b.dialect.programName(b.scratch), cmp.Or(b.program.File, run.UnnamedSource),
		b.scratch.Path(headersFolder)+"/", "",
		b.scratch.Path(preludeFolder)+"/", "",
		"__nv_name_map", namesFile,
	).Replace(wrapper.ReplaceAllString(log, ""))
}

func (b *build) annotate(t translation, a attempt, checked []byte) ([]byte, error) {
	probed, named := t.lowered[:a.probes.count()], t.lowered[a.probes.count():]
	notes := codeobject.Notes{Names: map[string]string{}, Checked: checked}
	for i, expression := range b.program.Names {
		notes.Names[expression] = named[i]
	}
	notes.Signatures = a.probes.signatures(probed, notes.Names)
	return codeobject.Annotate(t.image, notes)
}
