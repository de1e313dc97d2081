package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine/plugin"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
	"github.com/hiploader/hiploader/internal/process/sandbox"
)

// Provider runs the checks of a Go plugin, in order and in one fresh process. Each
// gives a step. After a fault, the rest get a new process.
type Provider struct {
	// Path is the plugin's executable. If it is empty, Name is that of a provider that this program bundles.
	Path, Name string
	// Library replaces the library that the provider would build.
	Library string
	// Want selects checks by name. If nil, all are run.
	Want func(check string) bool
}

func (p Provider) inputs() []string { return []string{p.Path, p.Library} }

// ProcessSpec changes spec into that of a process which serves the provider.
func (p Provider) ProcessSpec(spec plugin.Spec) plugin.Spec {
	if spec.Path = p.Path; p.Path == "" {
		spec.Path, spec.Provider = plugin.Self, p.Name
	}
	if p.Library != "" {
		allowLibrary(&spec, p.Library, sandbox.LibraryFiles(p.Library), "")
	} else if p.Path == "" {
		spec = spec.WithFewQueues()
	}
	return spec
}

func (p Provider) prepare(t *task) (func(), error) {
	return (&providerRun{task: t, provider: p, code: plugin.Builder{Tools: t.toolchain()}}).runAll, nil
}

// providerRun is the state of one run of a Provider.
type providerRun struct {
	*task
	provider Provider
	offered  *pluginpb.Description
	code     plugin.Builder

	process *pooled      // nil until it is needed, and after a fault
	info    *driver.Info // of the process's device, once that is open
	// holdsLibrary is set once the user's library has been finalised in the process, but is still mapped.
	holdsLibrary bool
	// unchecked is set if the process was started with checks off, for one slow check.
	unchecked bool
}

func (r *providerRun) runAll() {
	defer r.stop()
	began := time.Now()
	checks, err := r.selectChecks()
	if err == nil && len(checks) > 0 {
		err = r.open()
	}
	if err != nil {
		r.finish(failedStep(report.Start, err, began), "start")
		return
	}
	for _, check := range checks {
		step := r.runCheck(check)
		r.ranChecks = r.process != nil && r.config.checksKernels() && r.process.HasLaunched()
		if r.slowedByChecks(&step) {
			r.stop()
			step = r.withoutChecks(func() report.Step { return r.runCheck(check) })
			r.unchecked = true
		}
		if r.finish(step, check.GetName()); step.Status != report.Pass && r.ctx.Err() != nil {
			return
		}
		if step.Status == report.Faulted || r.unchecked || r.process != nil && !r.process.Healthy() {
			r.stop()
		}
	}
}

func (r *providerRun) selectChecks() (checks []*pluginpb.Check, err error) {
	if err = r.start(); err == nil {
		r.offered, err = r.process.Describe(r.ctx)
	}
	switch checks = r.offered.GetChecks(); {
	case err != nil:
		return nil, err
	case len(checks) == 0:
		return nil, errors.New("the provider has no checks")
	case r.provider.Library != "" && !slices.ContainsFunc(checks, callsLibrary):
		return nil, fmt.Errorf("%s calls no library, so there is none for %s to replace", r.offered.GetName(), r.provider.Library)
	}
	want := r.provider.Want
	return slices.DeleteFunc(checks, func(c *pluginpb.Check) bool { return want != nil && !want(c.GetName()) }), nil
}

func callsLibrary(check *pluginpb.Check) bool { return check.GetSymbol() != "" }

func (r *providerRun) start() error {
	if r.process != nil {
		return nil
	}
	p, err := r.device.pool.take(r.ctx, r.provider.ProcessSpec(r.spec(r.device)), true)
	if err == nil {
		r.process = p
	}
	return err
}

func (r *providerRun) open() (err error) {
	if err = r.start(); err == nil && r.info == nil {
		if r.info, err = r.process.OpenDevice(r.ctx); err == nil {
			r.code.Device = *r.info
		}
	}
	return err
}

func (r *providerRun) stop() {
	if r.process != nil {
		r.device.pool.discard(r.process)
	}
	r.process, r.info, r.holdsLibrary, r.unchecked = nil, nil, false, false
}

func (r *providerRun) finish(step report.Step, name string) {
	step.Plugin, step.Name, step.Device = r.offered.GetName(), name, cmp.Or(step.Device, r.info)
	if r.process != nil {
		r.process.Annotate(&step)
	}
	r.emit(step)
}

func (r *providerRun) runCheck(check *pluginpb.Check) (step report.Step) {
	if callsLibrary(check) && r.holdsLibrary {
		r.stop()
	}
	began, restarted := time.Now(), r.process == nil
	switch err := r.open(); {
	case err != nil:
		step.SetError(report.Start, err)
	case callsLibrary(check):
		r.callLibrary(check, &step)
	default:
		r.runFunction(check, &step)
	}
	step.Seconds = cmp.Or(step.Seconds, time.Since(began).Seconds()) // if it never ran
	if step.Status == report.Pass {
		step.Message = cmp.Or(check.GetShows(), step.Message)
		if restarted {
			step.Message = strings.TrimSpace(step.Message + " (in a new process)")
		}
	}
	return step
}

// runFunction runs a check that is a Go function.
func (r *providerRun) runFunction(check *pluginpb.Check, step *report.Step) {
	var result *pluginpb.CheckResult
	var err, loadErr error
	run := func(kernels plugin.Code) error {
		request := &pluginpb.CheckRequest{Check: check.GetName(), Image: kernels.Image}
		r.use(step, false, func() { result, err = r.process.RunCheck(r.ctx, r.config.limits(), request, step) })
		if step.Code = kernels.Origin; step.Phase == report.Load {
			return err
		}
		return nil
	}
	if step.Phase = report.Compile; r.offered.GetHasKernels() {
		loadErr = r.code.LoadKernels(r.ctx, r.process.Process, run)
	} else {
		loadErr = run(plugin.Code{})
	}
	if step.SetError(step.Phase, cmp.Or(loadErr, err)); step.Status == report.Pass && result.Failure != nil {
		step.Status, step.Message = report.Fail, result.GetFailure()
	}
}

// callLibrary runs a check that is a library.
func (r *providerRun) callLibrary(check *pluginpb.Check, step *report.Step) {
	request, rule, err := Call{Files: []string{r.provider.Library}, Symbol: check.GetSymbol()}.request(Expect{})
	if err != nil {
		step.SetError(report.Start, err)
		return
	}
	if request.Lazy, request.Last = true, false; r.provider.Library == "" {
		library, err := r.code.Library(r.ctx, r.process.Process, check.GetName())
		if err != nil {
			step.SetError(report.Compile, err)
			return
		}
		name := "lib" + strings.ToUpper(rule.symbol[:1]) + rule.symbol[1:] + ".so"
		request.Path, request.Image, step.Code = []byte(name), library.Image, library.Origin
	}
	r.call(r.process.Process, request, rule, step)
	r.holdsLibrary = r.provider.Library != "" && (step.Unloaded == nil || !*step.Unloaded)
}
