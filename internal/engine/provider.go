package engine

import (
	"context"

	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
)

// Provider runs the checks of a Go plugin, in order and in a fresh process. Each is a step.
type Provider struct {
	Plugin *host.Plugin
	// Library replaces the library that the plugin would load.
	Library string
}

// Paths implements Work.
func (w Provider) Paths() (inputs, outputs []string) { return []string{w.Plugin.Path, w.Library}, nil }

func (w Provider) prepare(_ context.Context, b *builder) (task, error) {
	options := host.RunOptions{Library: w.Library, Want: func(name string) bool { return b.plan.matches(b.check.Plugin, name) }}
	return task{run: func(ctx context.Context, on *station, emit func(report.Step)) {
		on.occupy(false, func() { w.Plugin.Run(ctx, b.check.configure(on.config), options, emit) })
	}}, nil
}
