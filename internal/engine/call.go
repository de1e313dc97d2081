package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/compile"
)

// Call calls a function of a library, in a fresh process.
type Call struct {
	// Files is one library, or sources that are built into one.
	Files                []string
	Options, LinkOptions []string
	// Call says what to call. Its Path is set from Files.
	host.Call
}

// Paths implements Work.
func (w Call) Paths() (inputs, outputs []string) { return w.Files, nil }

func (w Call) prepare(ctx context.Context, b *builder) (t task, err error) {
	call, origin := w.Call, ""
	call.Path = w.Files[0]
	if len(w.Files) > 1 || compile.IsSource(call.Path) {
		library, err := w.build(ctx, b)
		if err != nil {
			return t, err
		}
		if call.Argv0, err = filepath.Abs(call.Path); err != nil {
			return t, err
		}
		folder, err := os.MkdirTemp("", "hiploader-library-")
		if err != nil {
			return t, err
		}
		name := filepath.Base(call.Path)
		call.Path = filepath.Join(folder, "lib"+strings.TrimSuffix(name, filepath.Ext(name))+".so")
		if err := os.WriteFile(call.Path, library.Image, 0o500); err != nil {
			return t, errors.Join(err, os.RemoveAll(folder))
		}
		call.ReadPaths = append(slices.Clip(call.ReadPaths), filepath.Dir(call.Argv0))
		origin, t.cleanup = library.Origin(), func() error { return os.RemoveAll(folder) }
	}
	t.run = func(ctx context.Context, on *station, emit func(report.Step)) {
		var step report.Step
		on.occupy(false, func() { step = host.RunCall(ctx, b.check.configure(on.config), call) })
		step.Code = origin
		// The path of a library that was built here means nothing to the user.
		if origin != "" {
			step.Message = strings.ReplaceAll(step.Message, call.Path, strings.Join(w.Files, " "))
		}
		emit(step)
	}
	return t, nil
}

func (w Call) build(ctx context.Context, b *builder) (library compile.Result, err error) {
	b.phase = report.Compile
	input := driver.Library{Options: b.withOptions(w.Options), LinkOptions: w.LinkOptions}
	if input.Files, err = compile.ReadSources(w.Files); err != nil {
		return library, err
	}
	err = b.compile(ctx, func(ctx context.Context, tools compile.Toolchain, target driver.Target) (err error) {
		library, err = tools.Library(ctx, target, input)
		return err
	})
	return library, err
}
