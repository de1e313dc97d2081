package host

import (
	"context"
	"fmt"
	"slices"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine"
	"github.com/hiploader/hiploader/internal/engine/plugin"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
	"github.com/hiploader/hiploader/shared"
)

// Description is what a plugin offers.
type Description struct {
	Summary string   `json:"summary,omitempty"`
	Kernels []string `json:"kernels,omitempty"`
	Checks  []string `json:"checks,omitempty"`
}

// Describe asks the plugin what it offers. That runs an executable, but opens no device.
func (p *Plugin) Describe(ctx context.Context, config Config) (d Description, err error) {
	if i := slices.IndexFunc(bundled, func(b shared.Provider) bool { return b.Name == p.Name }); p.Path == "" && i >= 0 {
		for _, check := range bundled[i].Checks {
			d.Checks = append(d.Checks, check.Name)
		}
		return Description{bundled[i].Summary, bundled[i].Kernels.Names, d.Checks}, nil
	}
	err = p.ask(ctx, config, func(_ *plugin.Process, offered *pluginpb.Description) error {
		d.Summary, d.Kernels = offered.GetSummary(), offered.GetKernels()
		for _, check := range offered.GetChecks() {
			d.Checks = append(d.Checks, check.GetName())
		}
		return nil
	})
	return d, err
}

// Load loads the plugin's kernels on dev, so that the caller can launch them on
// its own data. config confines the plugin while it hands them over, and their compiler.
func (p *Plugin) Load(ctx context.Context, config Config, dev *hip.Device) (module *hip.Module, err error) {
	err = p.ask(ctx, config, func(process *plugin.Process, offered *pluginpb.Description) error {
		if !offered.GetHasKernels() {
			return fmt.Errorf("the plugin %s has no kernels", p.Name)
		}
		builder := plugin.Builder{Tools: engine.Config(config).Toolchain(), Device: dev.Info()}
		return builder.LoadKernels(ctx, process, func(kernels plugin.Code) (err error) {
			module, err = dev.LoadBytes(ctx, kernels.Image)
			return err
		})
	})
	return module, err
}

// ask starts the plugin for the length of one call of use.
func (p *Plugin) ask(ctx context.Context, config Config, use func(*plugin.Process, *pluginpb.Description) error) error {
	process, err := plugin.Start(ctx, engine.Provider{Path: p.Path, Name: p.Name}.ProcessSpec(engine.Config(config).Spec()))
	if err != nil {
		return err
	}
	defer process.Close()
	offered, err := process.Describe(ctx)
	if err != nil {
		return err
	}
	return use(process, offered)
}

// RunOptions vary a run of a plugin's checks.
type RunOptions struct {
	// Library is a shared library to call in place of the provider's own.
	Library string
	// Want selects checks by name. If nil, all are run.
	Want func(check string) bool
}

// Run runs the plugin's checks in order in one process, and emits a step as each
// ends. After a fault, the rest get a new process. What keeps them from running at
// all is emitted as a step named "start". The step that ctx cuts short is the last.
func (p *Plugin) Run(ctx context.Context, config Config, options RunOptions, emit func(report.Step)) {
	provider := engine.Provider{Path: p.Path, Name: p.Name, Library: options.Library, Want: options.Want}
	engine.Run(ctx, engine.Config(config), &engine.Check{Plugin: p.Name, Code: provider}, emit)
}
