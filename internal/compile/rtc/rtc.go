// Package rtc compiles programs with NVRTC and hiprtc. Each compile runs in a
// new process of this same executable, since those libraries crash on some
// input, cannot be interrupted, and work on one program at a time.
package rtc

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
)

// revision is raised when a change to this package's Go code alters its output.
const revision = 1

type compiler struct {
	target  driver.Target
	dialect *dialect
	toolkit toolkit.Toolkit
	library string
}

// New finds the compiler for an NVIDIA or AMD target, and loads nothing.
func New(target driver.Target) (driver.Compiler[driver.Program], error) {
	d, ok := dialects[target.Backend]
	if !ok {
		return nil, fmt.Errorf("no run-time compiler makes code for the back end %q", target.Backend)
	}
	kit, err := d.findToolkit()
	if err != nil {
		return nil, err
	}
	library, err := kit.RuntimeCompiler()
	if err != nil {
		return nil, err
	}
	return &compiler{target: target, dialect: d, toolkit: kit, library: library}, nil
}

func (c *compiler) Identity() string {
	return fmt.Sprintln(c.dialect.name, revision, c.target, preludeVersion(), c.toolkit.Includes()) + run.Identity(c.library)
}

func (c *compiler) Compile(ctx context.Context, program driver.Program) (driver.Output, error) {
	if err := checkText(program); err != nil {
		return driver.Output{}, err
	}
	output, err := c.compile(ctx, program)
	// NVRTC can crash on name expressions after an error in the source, and take the log with it.
	if failure, ok := errors.AsType[*driver.CompileError](err); ok && failure.Log == "" && len(program.Names) > 0 && ctx.Err() == nil {
		program.Names = nil
		if _, cause := c.compile(ctx, program); cause != nil {
			err = cause
		}
	}
	return output, err
}

func (c *compiler) compile(ctx context.Context, program driver.Program) (driver.Output, error) {
	scratch, err := run.NewScratch()
	if err != nil {
		return driver.Output{}, err
	}
	defer scratch.Close()
	if err := c.prepare(scratch, program); err != nil {
		return driver.Output{}, err
	}
	log, err := scratch.Run(ctx, run.Command{Path: "/proc/self/exe", Name: c.dialect.name, Env: []string{workerVariable + "=" + scratch.Dir}})
	if err != nil {
		return driver.Output{}, err
	}
	var r reply
	if err := readGob(scratch.Path(replyFile), &r); err != nil {
		return driver.Output{}, &driver.CompileError{Message: c.dialect.name + " ended without a result", Log: log}
	}
	switch {
	case r.Unavailable != nil:
		return driver.Output{}, r.Unavailable
	case r.Failure != "":
		return driver.Output{}, &driver.CompileError{Message: r.Failure, Log: log}
	}
	read, err := c.dialect.filesRead(scratch)
	return driver.Output{Image: r.Image, Log: log, Read: read}, err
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

// prepare writes all that the worker needs.
func (c *compiler) prepare(scratch *run.Scratch, program driver.Program) error {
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
	directives, options := asDirectives(options)
	program.Options = slices.Concat(includes, options, []string{"-I" + scratch.Path(preludeFolder)}, c.dialect.ownOptions(c.toolkit, scratch))
	return writeGob(scratch.Path(requestFile), request{Backend: c.target.Backend, Library: c.library, Arch: arch, Directives: directives, Program: program})
}
