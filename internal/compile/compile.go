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
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/cache"
	"github.com/hiploader/hiploader/internal/compile/option"
	"github.com/hiploader/hiploader/internal/process/sandbox"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

// Toolchain compiles for any target. It is safe from any goroutine.
type Toolchain struct {
	// CacheDir holds the cache. If it is empty, nothing is cached.
	CacheDir string
	// Sandbox says what a compiler may read, beyond the working folder, the
	// toolkits, the system's headers and what its input names. A compiler gets
	// none of the policy's writes, network or NAME=VALUE variables.
	Sandbox sandbox.Policy
	// MemoryLimit bounds the bytes of one compile. 0 means most of what is free.
	MemoryLimit int64
	// Timeout bounds one compile. 0 leaves that to the context.
	Timeout time.Duration
	// PluginDir is the folder of the untrusted plugin that wrote the input, if
	// one did. What the input names is then readable only in that plugin's project.
	PluginDir string
}

// Folders lists the folders and files that options such as -I, -include and -L name.
func Folders(options []string) []string {
	return append(option.Folders(options), option.Files(options)...)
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

// Library builds a shared library.
func (t Toolchain) Library(ctx context.Context, target driver.Target, l driver.Library) (Result, error) {
	if len(l.Files) == 0 {
		return Result{}, errors.New("a library needs at least one source file")
	}
	compiler, err := libraryCompiler(target)
	if err != nil {
		return Result{}, err
	}
	return build(ctx, t, target, compiler, l, cache.Request{
		Sources:  l.Files,
		Options:  slices.Concat(l.Options, l.LinkOptions),
		Settings: [][]string{{"library"}, l.LinkOptions},
	})
}

func build[Input any](ctx context.Context, t Toolchain, target driver.Target, compiler driver.Compiler[Input], input Input, request cache.Request) (Result, error) {
	if t.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, t.Timeout)
		defer cancel()
	}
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
