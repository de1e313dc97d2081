package cpu

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/cpu/rewrite"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// build is one compile, in a scratch folder.
type build struct {
	toolchain
	options options
	scratch run.Scratch
	// plainCode is set for a library that has nothing to do with a GPU.
	plainCode bool
	alone     bool // as falloff.IsAlone says
	checks    instrumentation
}

// unit is one source of a build.
type unit struct {
	driver.SourceFile
	folder   string   // in the scratch folder, its own
	language string   // as -x takes it
	flags    []string // for the preprocessor
	hostCode bool

	preprocessed string
	headersRecur bool // this worker has met its first headers before
	depFiles     []string
	log          string
	rewritten    rewrite.Result

	instrumented  string // the object file of its second copy, if it has one
	instrumentErr error
	// Each copy's runtime, if that is an object file of its own.
	runtime, instrumentedRuntime string
}

func (u *unit) hasDeviceCode() bool { return u.rewritten.DeviceCode || !u.hostCode }

// manifestSection is a placeholder that addManifest points at the real thing.
const manifestSection = "\nasm(\".pushsection " + codeobject.CPUSection + ",\\\"\\\",%progbits\\n.byte 0\\n.popsection\");\n"

func (t toolchain) begin(scratch run.Scratch, words []string) (*build, error) {
	options, err := parseOptions(words, t.level)
	return &build{toolchain: t, options: options, scratch: scratch}, err
}

func (b *build) file(u *unit, name string) string {
	return b.scratch.Path(filepath.Join(u.folder, name))
}

func (b *build) run(args ...[]string) (log string, err error) {
	return b.scratch.Run(b.path, slices.Concat(args...)...)
}

// newDepFile names one more file in which a step lists what it read for the unit.
func (b *build) newDepFile(u *unit) string {
	path := b.file(u, fmt.Sprint("read-", len(u.depFiles)))
	u.depFiles = append(u.depFiles, path)
	return path
}

// caretLine matches what g++ draws under a line of source.
var caretLine = lazy.Regexp(`(?m)^ +\|.*\n`)

// translate compiles preprocessed text into whatever args ask for. That text has
// the user's lines but not their columns, so the log names and marks no column.
func (b *build) translate(u *unit, args ...[]string) error {
	if !b.clang {
		args = append(args, run.ListAssemblerReads(b.newDepFile(u)))
	}
	log, err := b.run(append(args, []string{"-fno-show-column"})...)
	log = caretLine().ReplaceAllString(log, "")
	if failure, ok := errors.AsType[*driver.CompileError](err); ok {
		failure.Log = log
	}
	if err == nil {
		u.log += log
	} else if !b.clang {
		u.depFiles = u.depFiles[:len(u.depFiles)-1]
	}
	return err
}

func (b *build) preprocessUnit(u *unit) (err error) {
	if u.language == "c" {
		u.preprocessed, err = b.preprocess(u, b.options.cStandard)
	} else {
		u.preprocessed, err = b.preprocessHIP(u)
		b.noteHeaders(u)
	}
	return err
}

func (u *unit) usesOurHeaders() bool { return strings.Contains(u.preprocessed, ` "hiploader/`) }

// preprocess also writes the unit's dependencies.
func (b *build) preprocess(u *unit, standard string, macros ...string) (string, error) {
	input, err := b.scratch.Write(filepath.Join(u.folder, "(source)"), run.Named(u.Path, u.Text))
	if err != nil {
		return "", err
	}
	output, depFile := b.file(u, "preprocessed"), b.newDepFile(u)
	u.log, err = b.run(
		[]string{"-E", "-x", u.language, "-std=" + standard, "-MD", "-MF", depFile, "-iquote", filepath.Dir(u.Path)},
		commonFlags, b.preprocessorFlags(), u.flags, macros, b.options.compiler, b.options.preprocessor,
		[]string{"-isystem", b.scratch.Header(""), input, "-o", output})
	if err != nil {
		return "", err
	}
	text, err := os.ReadFile(output)
	// The same source gives the same bytes, wherever the scratch folder is.
	return b.scratch.Tidy(strings.ReplaceAll(string(text), `"`+input+`"`, `"<source>"`)), err
}

// output gathers what the units gave, and the image that they were linked into.
func (b *build) output(image []byte, linkLog string, units []*unit, depFiles ...string) (run.Output, error) {
	var log string
	for _, u := range units {
		log += u.log
		depFiles = append(depFiles, u.depFiles...)
	}
	read, err := b.scratch.Dependencies(depFiles...)
	return run.Output{Image: image, Log: log + linkLog, Read: read, AssemblerUnlisted: b.clang}, err
}
