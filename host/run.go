package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
	"github.com/hiploader/hiploader/internal/process/sandbox"
	"github.com/hiploader/hiploader/internal/process/wire/wirepb"
)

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
	r := &run{plugin: p, config: config, options: options}
	defer r.stop()
	send := func(step report.Step) {
		step.Plugin = cmp.Or(r.offered.GetName(), p.Name)
		if r.process != nil {
			r.process.conclude(&step)
		}
		if step.Device == nil && r.device != nil {
			step.Device = config.describe(r.device)
		}
		emit(step)
	}

	checks, err := r.prepare(ctx)
	if err != nil {
		step := report.Step{Name: "start"}
		step.SetError(report.Start, err)
		send(step)
		return
	}
	for _, check := range checks {
		step := r.check(ctx, check)
		send(step)
		if step.Status != report.Pass && ctx.Err() != nil {
			return
		}
		if step.Status == report.Faulted || r.ended() {
			r.stop()
		}
	}
}

// run is the state of one [Plugin.Run].
type run struct {
	plugin  *Plugin
	config  Config
	options RunOptions
	offered *pluginpb.Description

	process *child // nil until it is needed, and after a fault
	device  *wirepb.DeviceInfo
	kernels code
	// spentLibrary is set once the process holds the caller's library, destroyed but still mapped.
	spentLibrary bool
}

// prepare returns the checks to run, and if there are any has the device open.
func (r *run) prepare(ctx context.Context) (checks []*pluginpb.Check, err error) {
	if r.options.Library != "" {
		if r.options.Library, err = filepath.Abs(r.options.Library); err != nil {
			return nil, err
		}
		r.config.AllowRead = slices.Concat(r.config.AllowRead, sandbox.LibraryPaths(r.options.Library))
	} else if r.plugin.bundled != nil {
		r.config = r.config.withFewQueues()
	}
	if r.plugin.bundled == nil {
		if err := r.start(ctx); err != nil {
			return nil, err
		}
	}
	if r.offered, err = r.plugin.describe(ctx, r.process); err != nil {
		return nil, err
	}
	checks = r.offered.GetChecks()
	if len(checks) == 0 {
		return nil, errors.New("the provider has no checks")
	}
	if r.options.Library != "" && !slices.ContainsFunc(checks, callsLibrary) {
		return nil, fmt.Errorf("%s calls no library, so there is none for %s to replace", r.plugin.Name, r.options.Library)
	}
	if r.options.Want != nil {
		checks = slices.DeleteFunc(checks, func(c *pluginpb.Check) bool { return !r.options.Want(c.GetName()) })
	}
	if len(checks) == 0 {
		return nil, nil
	}
	return checks, r.open(ctx)
}

func callsLibrary(check *pluginpb.Check) bool { return check.GetSymbol() != "" }

func (r *run) start(ctx context.Context) (err error) {
	if r.process == nil {
		r.process, err = r.config.startSeeingOneGPU(ctx, r.plugin.Path)
	}
	return err
}

func (r *run) open(ctx context.Context) error {
	err := r.start(ctx)
	if err == nil && r.device == nil {
		r.device, err = ask(ctx, r.process, openLimit, r.process.rpc.OpenDevice, &emptypb.Empty{})
	}
	return err
}

func (r *run) ended() bool {
	if r.process == nil {
		return true
	}
	select {
	case <-r.process.Done():
		return true
	default:
		return false
	}
}

func (r *run) stop() {
	if r.process != nil {
		r.process.Close()
	}
	r.process, r.device, r.spentLibrary = nil, nil, false
}

func (r *run) check(ctx context.Context, check *pluginpb.Check) report.Step {
	step := report.Step{Name: check.GetName()}
	if callsLibrary(check) && r.spentLibrary {
		r.stop()
	}
	restarted := r.process == nil
	switch err := r.open(ctx); {
	case err != nil:
		step.SetError(report.Start, err)
	case callsLibrary(check):
		r.callLibrary(ctx, check, &step)
	default:
		r.runCheck(ctx, check, &step, false)
	}
	if step.Status == report.Pass {
		step.Message = cmp.Or(check.GetShows(), step.Message)
		if restarted {
			step.Message = strings.TrimSpace(step.Message + " (in a new process)")
		}
	}
	return step
}

func (r *run) runCheck(ctx context.Context, check *pluginpb.Check, step *report.Step, fromSource bool) {
	if r.offered.GetHasKernels() && (r.kernels.image == nil || fromSource) {
		began := time.Now()
		var err error
		r.kernels, err = r.plugin.kernels(ctx, r.config, r.process, &pluginpb.BuildRequest{Device: r.device, FromSource: fromSource})
		if err != nil {
			step.Seconds = time.Since(began).Seconds()
			step.SetError(report.Compile, err)
			return
		}
	}
	step.Code = r.kernels.origin

	request := &pluginpb.CheckRequest{Provider: r.offered.GetName(), Check: check.GetName(), Image: r.kernels.image}
	result, err := runStep(ctx, r.process, r.config, step, report.Load, r.process.rpc.RunCheck, request)
	if step.Phase == report.Load && !fromSource && r.kernels.wasRefused(err) {
		r.runCheck(ctx, check, step, true)
		return
	}
	step.SetError(step.Phase, err)
	if err == nil && result.Failure != nil {
		step.Status, step.Message = report.Fail, result.GetFailure()
	}
}

func (r *run) callLibrary(ctx context.Context, check *pluginpb.Check, step *report.Step) {
	rule, err := Call{Symbol: check.GetSymbol()}.rule()
	if err != nil {
		step.SetError(report.Start, err)
		return
	}
	request, err := Call{Path: r.options.Library}.request(rule.symbol)
	if err != nil {
		step.SetError(report.Start, err)
		return
	}
	request.Lazy, request.Last = true, false
	if r.options.Library == "" {
		library, err := r.plugin.library(ctx, r.config, r.process, &pluginpb.BuildRequest{Device: r.device, Check: check.GetName()})
		if err != nil {
			step.SetError(report.Compile, err)
			return
		}
		name := "lib" + strings.ToUpper(rule.symbol[:1]) + rule.symbol[1:] + ".so"
		request.Path, request.Image, step.Code = []byte(name), library.image, library.origin
	}
	r.process.call(ctx, r.config, step, request, rule)
	r.spentLibrary = r.options.Library != "" && (step.Unloaded == nil || !*step.Unloaded)
}
