// Package rtc compiles programs with NVRTC and hiprtc, the vendors' run-time
// compilers. It loads them into the worker process, never into the host: they
// crash on some input, and cannot be interrupted.
package rtc

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
)

// What the scratch folder holds.
const (
	listingFile   = "files-read"
	headersFolder = "headers"
	preludeFolder = run.Kept + "/prelude"
	mainFile      = "hiploader-program.hip"
)

type compiler struct {
	target      driver.Target
	dialect     *dialect
	toolkit     toolkit.Toolkit
	libraryPath string
}

// build is one compile, in a scratch folder.
type build struct {
	*compiler
	scratch run.Scratch
	library library
	arch    string
	// directives come between the prelude and the source.
	directives string
	// program has the library's own options, and its headers have been written.
	program driver.Program

	canPrecompile    bool
	precompiledReads []string
}

// New finds the compiler for an NVIDIA or AMD target, and loads nothing.
func New(target driver.Target) (run.Compiler[driver.Program], error) {
	d := dialects[target.Backend]
	kit, err := d.findToolkit()
	if err != nil {
		return nil, err
	}
	library, err := kit.RuntimeCompiler()
	if err != nil {
		return nil, err
	}
	return &compiler{target: target, dialect: d, toolkit: kit, libraryPath: library}, nil
}

func (c *compiler) Identity() string {
	return fmt.Sprintln(c.dialect.name, c.toolkit.Includes()) + run.Identity(c.libraryPath)
}

func (c *compiler) Compile(scratch run.Scratch, program driver.Program) (output run.Output, err error) {
	b := &build{compiler: c, scratch: scratch, program: program, library: library{prefix: c.dialect.prefix}}
	if err := b.prepare(); err != nil {
		return output, err
	}
	defer func() { jobsDone++ }()
	dieOfCrashes()
	if b.library.Library, err = dl.Open(c.libraryPath, dl.Lazy); err != nil {
		return output, &driver.UnavailableError{
			Reason: fmt.Sprintf("cannot load %s: %v", c.dialect.name, err),
			Remedy: "install it again, with the libraries that it needs",
		}
	}
	if err = c.dialect.setUp(b); err == nil {
		output.Image, output.Log, err = b.compile()
	}
	if err != nil {
		return run.Output{}, &driver.CompileError{Message: err.Error(), Log: output.Log}
	}
	output.Read, err = c.dialect.filesRead(scratch)
	output.Read = slices.Compact(slices.Sorted(slices.Values(append(output.Read, b.precompiledReads...))))
	output.AssemblerUnlisted = c.target.Backend == driver.AMD
	return output, err
}

// dieOfCrashes lets the host see the signal, and keeps Go's dump out of the log.
func dieOfCrashes() {
	var defaultAction [4]uint64
	const maskSize = 8
	for _, signal := range []unix.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGABRT, unix.SIGILL, unix.SIGFPE, unix.SIGTRAP} {
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&defaultAction)), 0, maskSize, 0, 0)
	}
}

// checkText refuses what the libraries would misread.
func checkText(p driver.Program) error {
	if slices.ContainsFunc(p.Names, func(name string) bool { return nameOf(name) == "" }) {
		return &driver.CompileError{Message: "a name expression is empty"}
	}
	texts := [][]string{{p.Source, p.File}, p.Names, p.Options}
	for name, text := range p.Headers {
		texts = append(texts, []string{name, text})
	}
	for _, text := range texts {
		if strings.Contains(strings.Join(text, ""), "\x00") {
			return &driver.CompileError{Message: "the program holds a NUL byte, so it is not UTF-8 source text"}
		}
	}
	return nil
}

// prepare writes the headers, and translates the options.
func (b *build) prepare() error {
	c, scratch, program := b.compiler, b.scratch, b.program
	if err := checkText(program); err != nil {
		return err
	}
	arch, options, err := c.dialect.translate(c.target, program.Options)
	if err != nil {
		return err
	}
	for name, text := range program.Headers {
		if !filepath.IsLocal(name) {
			return &driver.CompileError{Message: fmt.Sprintf("the header name %q must be relative, and stay within its folder", name)}
		}
		if _, err := scratch.Write(filepath.Join(headersFolder, name), strings.TrimPrefix(text, byteOrderMark)); err != nil {
			return err
		}
	}
	if err := writePrelude(scratch, c.dialect); err != nil {
		return err
	}

	includes := []string{c.dialect.quotedIncludes + scratch.Path(headersFolder), "-I" + scratch.Path(headersFolder)}
	if program.File != "" {
		includes = append(includes, c.dialect.quotedIncludes+filepath.Dir(program.File))
	}
	b.arch = arch
	b.directives, options = asDirectives(options)
	b.program.Options = slices.Concat(includes, options, []string{"-I" + scratch.Path(preludeFolder)}, c.dialect.ownOptions(c.toolkit, scratch))
	return nil
}
