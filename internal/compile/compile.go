// Package compile picks the compiler for a target, and puts the cache before it.
package compile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/cache"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

// Toolchain compiles for any target. It is safe from any goroutine.
type Toolchain struct {
	// CacheDir holds the cache. If it is empty, nothing is cached.
	CacheDir string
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

// Result is compiled code.
type Result struct {
	Image  []byte
	Log    string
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
	compiler, err := programCompiler(target)
	if err != nil {
		return Result{}, err
	}
	request := cache.Request{
		Sources:  []driver.SourceFile{{Path: p.File, Text: p.Source}},
		Options:  p.Options,
		Settings: [][]string{{"program"}, p.Names},
	}
	for _, name := range slices.Sorted(maps.Keys(p.Headers)) {
		request.Sources = append(request.Sources, driver.SourceFile{Path: name, Text: p.Headers[name]})
	}
	return build(ctx, t, target, compiler, p, request)
}

// SharedLibrary is a compiled library in a file.
type SharedLibrary struct {
	Result
	// Path is alone in its folder, so a sandbox that may read it sees nothing
	// else, and is outside the cache, which any process may empty.
	Path string

	folder *run.Scratch
}

// Close removes the file.
func (l *SharedLibrary) Close() error { return l.folder.Close() }

// Library builds a shared library. The caller closes it.
func (t Toolchain) Library(ctx context.Context, target driver.Target, l driver.Library) (*SharedLibrary, error) {
	if len(l.Files) == 0 {
		return nil, errors.New("a library needs at least one source file")
	}
	compiler, err := libraryCompiler(target)
	if err != nil {
		return nil, err
	}
	result, err := build(ctx, t, target, compiler, l, cache.Request{
		Sources:  l.Files,
		Options:  slices.Concat(l.Options, l.LinkOptions),
		Settings: [][]string{{"library"}, l.LinkOptions},
	})
	if err != nil {
		return nil, err
	}
	folder, err := run.NewScratch()
	if err != nil {
		return nil, err
	}
	first := filepath.Base(l.Files[0].Path)
	path := folder.Path("lib" + strings.TrimSuffix(first, filepath.Ext(first)) + ".so")
	if err := os.WriteFile(path, result.Image, 0o500); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return &SharedLibrary{Result: result, Path: path, folder: folder}, nil
}

func build[Input any](ctx context.Context, t Toolchain, target driver.Target, compiler driver.Compiler[Input], input Input, request cache.Request) (Result, error) {
	compile := func() (driver.Output, error) {
		output, err := compiler.Compile(ctx, input)
		nameFirstError(err)
		return output, err
	}
	if t.CacheDir == "" {
		output, err := compile()
		return Result{Image: output.Image, Log: output.Log}, err
	}
	request.Target, request.Compiler = target, compiler.Identity()
	output, cached, err := cache.In(t.CacheDir).Do(ctx, request, compile)
	return Result{Image: output.Image, Log: output.Log, Cached: cached}, err
}

// nameFirstError puts the cause in a message that has only an exit status, as
// summaries show no log.
func nameFirstError(err error) {
	if failed, ok := errors.AsType[*driver.CompileError](err); ok && strings.Contains(failed.Message, "exit status") {
		if line := excerpt.FirstError(failed.Log); line != "" {
			failed.Message = fmt.Sprintf("%s: %.300s", failed.Message, line)
		}
	}
}
