// Package build compiles source files into a code object or a shared library,
// for targets that this machine need not have.
package build

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/sys/atomicfile"
)

// Request says what to build.
type Request struct {
	// Files are one translation unit in a code object, and one each in a library.
	Files []string
	// Targets, if there are several, give a bundle. Those of a library share a back end.
	Targets []driver.Target
	Library bool
	// Names are name expressions, for a code object.
	Names []string
	// Options go to the compiler, and LinkOptions to a library's linker.
	Options, LinkOptions []string
	// Toolchain has the cache, the sandbox and the limits of each compile.
	Toolchain compile.Toolchain
}

// Result is the contents of the built file.
type Result compile.Result

// Build compiles for all targets at once.
func (r Request) Build(ctx context.Context) (Result, error) {
	switch {
	case len(r.Files) == 0 || len(r.Targets) == 0:
		return Result{}, errors.New("a build needs a source file and a target")
	case r.Library && len(r.Names) > 0:
		return Result{}, errors.New("name expressions are for a code object: a library instantiates the kernels that its host code uses")
	case !r.Library && len(r.LinkOptions) > 0:
		return Result{}, errors.New("only a shared library is linked with other libraries")
	}
	files, err := compile.ReadSources(r.Files)
	if err != nil {
		return Result{}, err
	}
	if r.Library {
		return r.library(ctx, files)
	}
	return r.codeObject(ctx, files)
}

func (r Request) library(ctx context.Context, files []driver.SourceFile) (Result, error) {
	first, options := r.Targets[0], slices.Clone(r.Options)
	if len(r.Targets) > 1 {
		for _, target := range r.Targets {
			if target.Backend != first.Backend || target.Backend == driver.CPU {
				return Result{}, errors.New("a library is for one CPU target, or for GPUs of one vendor: build one for each")
			}
			options = append(options, "--offload-arch="+target.Arch)
		}
	}
	library, err := r.Toolchain.Library(ctx, first, driver.Library{Files: files, Options: options, LinkOptions: r.LinkOptions})
	return Result(library), err
}

func (r Request) codeObject(ctx context.Context, files []driver.SourceFile) (Result, error) {
	program, err := oneProgram(files)
	if err != nil {
		return Result{}, err
	}
	program.Names, program.Options = r.Names, r.Options
	for _, file := range files { // oneProgram may #include them, so the compiler must be allowed to read them
		r.Toolchain.Sandbox.Folders = slices.Concat(r.Toolchain.Sandbox.Folders, compile.SourceFolders(file.Path))
	}

	results := make([]compile.Result, len(r.Targets))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, target := range r.Targets {
		group.Go(func() (err error) {
			results[i], err = r.Toolchain.Program(ctx, target, program)
			if err != nil && len(r.Targets) > 1 {
				return fmt.Errorf("for %s: %w", target.Arch, err)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Result{}, err
	}
	return join(results)
}

// oneProgram includes several files, so that each finds the headers beside it.
func oneProgram(files []driver.SourceFile) (driver.Program, error) {
	if len(files) == 1 {
		return driver.Program{Source: files[0].Text, File: files[0].Path}, nil
	}
	var includes []string
	for _, file := range files {
		path, err := filepath.Abs(file.Path)
		if err != nil {
			return driver.Program{}, err
		}
		if strings.ContainsAny(path, "\"\r\n") {
			return driver.Program{}, fmt.Errorf("%q cannot be built with other files: its path holds a quote or a line end", path)
		}
		if include := `#include "` + path + "\"\n"; !slices.Contains(includes, include) {
			includes = append(includes, include)
		}
	}
	return driver.Program{Source: strings.Join(includes, "")}, nil
}

func join(results []compile.Result) (joined Result, err error) {
	if len(results) == 1 {
		return Result(results[0]), nil
	}
	var images [][]byte
	joined.Cached = true
	for _, result := range results {
		images = append(images, result.Image)
		joined.Cached = joined.Cached && result.Cached
		if !strings.Contains(joined.Log, result.Log) {
			joined.Log += result.Log
		}
	}
	joined.Image, err = codeobject.Bundle(images...)
	return joined, err
}

// Targets lists the targets of the built code. A compiler option can make them differ from those requested.
func (r Result) Targets() ([]driver.Target, error) {
	file, err := codeobject.Read(r.Image)
	if err != nil {
		return nil, err
	}
	targets := []driver.Target{}
	for _, object := range file.Objects {
		if !slices.Contains(targets, object.Target) {
			targets = append(targets, object.Target)
		}
	}
	return targets, nil
}

// Save replaces the file at path with the image, or leaves it as it was. It
// follows a link, and writes straight into a device or a pipe.
func (r Result) Save(path string, mode fs.FileMode) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, r.Image, mode)
	}
	err := atomicfile.File(path, mode, func(file *os.File) error {
		_, err := file.Write(r.Image)
		return err
	})
	if err != nil {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err // its path is the temporary file's
		}
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
