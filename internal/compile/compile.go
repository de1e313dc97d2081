// Package compile turns source into code for any target. It looks in the cache,
// and on a miss runs the compiler in a worker process, which is confined and
// limited like the code that it compiles.
package compile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/cache"
	"github.com/hiploader/hiploader/internal/compile/headers"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/process/sandbox"
)

// Toolchain compiles for any target, from any goroutine. The zero value is
// confined and caches nothing.
type Toolchain struct {
	// CacheDir holds the cache. If it is empty, nothing is cached.
	CacheDir string
	// Sandbox says what a compiler may read, beyond the working folder, the
	// toolkits, the system's headers and what its input names. A compiler gets
	// none of the policy's writes, network or NAME=VALUE variables.
	Sandbox sandbox.Policy
	// MemoryLimit bounds the bytes of one compile. 0 means most of what is free.
	MemoryLimit int64
	// ScratchLimit and ProcessLimit bound its temporary files and its processes. 0 means the default.
	ScratchLimit int64
	ProcessLimit int
	// Timeout bounds one compile. 0 leaves that to the context.
	Timeout time.Duration
	// Workers, if set, keeps compilers running between compiles.
	Workers *Workers
	// Untrusted says that a plugin wrote the input. The folders that it names are then not opened for it.
	Untrusted bool
	// Checked sets the Checked field of every program and library.
	Checked bool
}

// DefaultCacheDir is LOADER_CACHE, else a folder in the user's cache folder,
// else, for a user who has none, empty.
func DefaultCacheDir() string {
	if dir := os.Getenv("LOADER_CACHE"); dir != "" {
		return dir
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "hiploader")
}

// Result is compiled code. If it is Cached, it has only its Image and Log.
type Result struct {
	run.Output
	Cached bool
}

// Origin says where the code came from, as reports spell it.
func (r Result) Origin() string {
	if r.Cached {
		return "cached"
	}
	return "compiled"
}

// Program compiles a code object.
func (t Toolchain) Program(ctx context.Context, target driver.Target, p driver.Program) (Result, error) {
	p.Checked = p.Checked || t.Checked
	request := cache.Request{
		Sources:  []driver.SourceFile{{Path: p.File, Text: p.Source}},
		Options:  p.Options,
		Settings: [][]string{{"program", strconv.FormatBool(p.Checked)}, p.Names},
	}
	for _, name := range slices.Sorted(maps.Keys(p.Headers)) {
		request.Sources = append(request.Sources, driver.SourceFile{Path: name, Text: p.Headers[name]})
	}
	return t.compile(ctx, job{Target: target, Program: &p}, request)
}

// Library builds a shared library.
func (t Toolchain) Library(ctx context.Context, target driver.Target, l driver.Library) (Result, error) {
	if len(l.Files) == 0 {
		return Result{}, errors.New("a library needs at least one source file")
	}
	l.Checked = l.Checked || t.Checked
	return t.compile(ctx, job{Target: target, Library: &l}, cache.Request{
		Sources:  l.Files,
		Options:  slices.Concat(l.Options, l.LinkOptions),
		Settings: [][]string{{"library", strconv.FormatBool(l.Checked)}, l.LinkOptions},
	})
}

func (t Toolchain) compile(caller context.Context, j job, request cache.Request) (result Result, err error) {
	compiler, err := j.compiler()
	if err != nil {
		return result, err
	}
	ctx := caller
	if t.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, t.Timeout)
		defer cancel()
	}
	compile := func() (run.Output, error) { return t.runJob(ctx, j) }
	if t.CacheDir == "" {
		result.Output, err = compile()
	} else {
		request.Target, request.Compiler = j.Target, compiler.identity()+revision()+headers.Version()
		request.Sandbox = fmt.Sprintf("%#v %t", t.Sandbox, t.Untrusted)
		request.MayRead = func(files []string) bool { return t.checkReads(j, files) == nil }
		result.Output, result.Cached, err = cache.In(t.CacheDir).Do(ctx, request, compile)
	}
	switch {
	case err == nil || ctx.Err() == nil:
		return result, err
	case caller.Err() == nil:
		return result, stopped(ctx, fmt.Sprintf("did not finish in %v (raise the limit with --compile-timeout)", t.Timeout))
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return result, stopped(ctx, "did not finish in time")
	}
	return result, stopped(ctx, "was interrupted")
}

// stoppedError is a *driver.CompileError that also matches its context's error.
type stoppedError struct {
	*driver.CompileError
	cause error
}

func stopped(ctx context.Context, how string) error {
	return stoppedError{&driver.CompileError{Message: "the compiler " + how}, ctx.Err()}
}

func (e stoppedError) Unwrap() []error { return []error{e.CompileError, e.cause} }
