package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/engine/plugin"
	"github.com/hiploader/hiploader/internal/engine/sweep"
	"github.com/hiploader/hiploader/internal/guest/progress"
	"github.com/hiploader/hiploader/internal/process/sandbox"
	"github.com/hiploader/hiploader/internal/process/sanitizer"
	"github.com/hiploader/hiploader/internal/process/ulimit"
)

// task is a submitted check, on its way from the compilers to a device.
type task struct {
	*Check
	ctx    context.Context
	engine *Engine
	config Config
	onStep func(report.Step)
	onDone func()
	// With one job, a check waits for the end of the one before it, which may be in another back end's queue.
	after, ended chan struct{}

	device   *device
	phase    report.Phase   // how far preparing has come
	builtFor *driver.Target // nil if any device will do
	run      func()
	// ranChecks says that the latest step ended while its kernels checked themselves.
	ranChecks bool

	prepared bool     // without an error
	image    []byte   // the code, if it was compiled here
	against  *outcome // of the check's reference
	// doubt says which verdicts of the latest step its checks may have caused.
	doubt progress.Doubt
}

// prepare readies the check for d. If that fails, running it gives the error as its step.
func (t *task) prepare(d *device) {
	t.device, t.phase, t.builtFor = d, report.Start, nil
	began, err := time.Now(), t.ctx.Err()
	if err == nil {
		err = t.checkHostReads()
	}
	if err == nil {
		t.run, err = t.Code.prepare(t)
	}
	if t.prepared = err == nil; t.prepared {
		t.run = t.withReference(t.run)
	} else {
		step := failedStep(t.phase, err, began)
		t.run, t.builtFor = func() { t.emit(step) }, nil
	}
}

// checkHostReads refuses the arrays and code objects that the host would read for a plugin.toml, if its code could not read them itself.
func (t *task) checkHostReads() error {
	inputs, wanted, _ := t.Args.Files()
	if l, ok := t.Code.(Launch); ok && !compile.IsSource(l.File) {
		inputs = append(inputs, l.File)
	}
	if t.Dir == "" || len(inputs)+len(wanted) == 0 {
		return nil
	}
	policy := t.toolchain().Sandbox
	policy.Deny = nil
	rules, err := policy.Rules("", ".", "")
	if rules != nil {
		if refusal := rules.ReadRefusal(append(inputs, wanted...)); refusal != "" {
			return errors.New(refusal)
		}
	}
	return err
}

// execute runs the check on d. Its code is built again if d is of another kind than it was prepared for.
func (t *task) execute(d *device) {
	defer t.engine.pending.Done()
	defer close(t.ended)
	defer t.onDone()
	if t.after != nil {
		<-t.after
	}
	if t.builtFor != nil && d != t.device {
		if target, err := d.target(t); err != nil || target != *t.builtFor {
			t.prepare(d)
		}
	}
	t.device = d
	// A kernel on a GPU needs no core, so only a limit that the user set applies to it.
	if !t.isLaunch() || t.config.Backend == driver.CPU || t.engine.options.Jobs > 0 {
		t.engine.running <- struct{}{}
		defer func() { <-t.engine.running }()
	}
	if t.config.Runs > 0 {
		t.runMany()
	} else {
		t.run()
	}
}

func (t *task) isLaunch() bool {
	_, is := t.Code.(Launch)
	return is
}

// compile calls build with the check's toolchain and the device's target.
func (t *task) compile(build func(compile.Toolchain, driver.Target) error) error {
	t.phase = report.Start
	target, err := t.device.target(t)
	if err != nil {
		return err
	}
	t.device.cores.RLock()
	defer t.device.cores.RUnlock()
	t.phase, t.builtFor = report.Compile, &target
	return build(t.toolchain(), target)
}

func (t *task) toolchain() compile.Toolchain {
	tools := t.config.Toolchain()
	tools.Workers = &t.engine.compilers
	tools.Sandbox.Folders = compile.OptionPaths(t.engine.options.CompilerOptions)
	if tools.Untrusted = t.Dir != ""; tools.Untrusted {
		tools.Sandbox.Folders = append(tools.Sandbox.Folders, sandbox.PluginFolders(t.Dir)...)
	}
	tools.Sandbox.Deny = t.hidden()
	return tools
}

// compilerOptions returns a check's own options followed by the engine's.
func (t *task) compilerOptions(own []string) []string {
	return slices.Concat(own, t.engine.options.CompilerOptions)
}

// spec describes the process that the check needs on d.
func (t *task) spec(d *device) plugin.Spec {
	spec := t.config.Spec()
	spec.Ordinal, spec.HostDrivesDevice = d.ordinal, t.isLaunch()
	if !spec.HostDrivesDevice || spec.Backend == driver.CPU { // a GPU's kernel opens no file, and its process is shared
		spec.Sandbox.Deny = t.hidden()
	}
	return spec
}

// use does the work of a step on the device, alone if it must be, and records its
// time. It reports whether other checks used the device meanwhile.
func (t *task) use(step *report.Step, alone bool, work func()) (crowded bool) {
	return t.device.use(alone, func() {
		began := time.Now()
		work()
		step.Seconds = time.Since(began).Seconds()
	})
}

// emit names a step, judges it against an expected fault, and hands it over.
func (t *task) emit(s report.Step) {
	s.Plugin, s.Name = cmp.Or(s.Plugin, t.Plugin), cmp.Or(t.Name, s.Name, "start")
	if s.Err != nil { // what the machine or our own code caused is no fault, not even an expected one
		if cause := cmp.Or(sanitizer.Explain(s.Err), ulimit.Explain(s.Err)); cause != nil {
			s.Fault = nil
			s.SetError(s.Phase, cause)
		}
	}
	if t.compareWithReference(&s); t.Sweep != "" {
		s.Sweep = t.Sweep
		if skipIfTooLarge(&s); s.Phase == report.Compile {
			s.Hint = cmp.Or(s.Hint, sweep.CompileHint(t.Swept, s.Output))
		}
	}
	if t.Expect.judgeFault(&s); s.Status != report.Pass {
		s.Command = t.Command
		// A key wins over the flag that the message names.
		if t.MemoryLimit > 0 && strings.Contains(s.Message, "--memory") || t.CompileTimeout > 0 && strings.Contains(s.Message, "--compile-timeout") {
			s.Hint = "this check's limit is set in its plugin.toml, so raise it there"
		}
	}
	t.onStep(s)
}

func failedStep(phase report.Phase, err error, began time.Time) report.Step {
	s := report.Step{Seconds: time.Since(began).Seconds()}
	s.SetError(phase, err)
	return s
}
