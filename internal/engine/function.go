package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine/function"
	"github.com/hiploader/hiploader/internal/engine/plugin"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
)

// errNoParams says that the function has no use for the arguments that its check inherited.
var errNoParams = errors.New("the function takes no arguments")

// withFunction loads the function in a fresh process, and returns the step that work makes with it.
func (t *task) withFunction(l *library, checked, alone bool, work func(*function.Loaded, *report.Step) error) report.Step {
	return t.withProcess(l, checked, func(p *plugin.Process, step *report.Step) {
		t.use(step, alone, func() {
			f, err := t.openFunction(p, l, step)
			if err == nil {
				err = work(f, step)
			}
			if err == nil || report.StatusOf(err) == report.Fail {
				if unloaded, closeErr := f.Close(t.ctx); closeErr != nil {
					step.Phase, err = report.Dlclose, closeErr
				} else {
					step.Unloaded = &unloaded
				}
			}
			step.SetError(step.Phase, err)
		})
	})
}

// openFunction loads the function, and has the result of each of its calls judged into step.
func (t *task) openFunction(p *plugin.Process, l *library, step *report.Step) (*function.Loaded, error) {
	request, rule := proto.CloneOf(l.request), l.rule
	request.NeedsResult = rule.needsResult() && t.Expect.Result+t.Expect.Returns != ""
	f, err := function.Open(t.ctx, p, t.config.limits(), request, step)
	if err != nil {
		return nil, err
	}
	if l.Inherits == IfDeclared && len(f.Declared) == 0 || l.Inherits == UnlessRefused && f.Declared != nil && len(f.Declared) == 0 {
		return nil, errNoParams
	}
	// What a register holds after a function that may be void is no reason to blame it.
	f.NeedsResult = rule.needsResult() && (request.GetNeedsResult() || f.ReturnsInteger)
	if step.Rule = "passes by its buffers"; f.NeedsResult {
		step.Rule = rule.String() + ", and by its buffers"
	}
	f.Judge = func(result *pluginpb.CallResult) error {
		if !f.NeedsResult && !f.ReturnsInteger {
			return nil
		}
		var verdict report.Step
		if rule.judge(&verdict, result); verdict.Status == report.Fail {
			verdict.Err = wrongResult(verdict.Message)
		}
		step.Returned = verdict.Returned
		return verdict.Err
	}
	return f, f.Prepare(t.ctx, t.Args.Given(), step)
}

// wrongResult is the error of a function that returned something else than was expected.
type wrongResult string

func (w wrongResult) Error() string       { return string(w) }
func (wrongResult) Status() report.Status { return report.Fail }

// runFunction calls the function once, and judges its buffers.
func (t *task) runFunction(f *function.Loaded, step *report.Step) (err error) {
	args := t.Args.On(f.Device, f.Limit)
	defer func() { err = cmp.Or(err, args.Close()) }()
	args.Allocate = f.Allocate
	if err := args.BindParams(f.Params()); err != nil {
		return fmt.Errorf("%s: %w", f.Name(), err)
	}
	// A fault here is not the function's, and must not pass for one that is expected.
	step.Phase = report.Load
	if err := args.Upload(t.ctx, false); err != nil {
		return err
	}
	step.Phase = report.Call
	if err := f.Limit(t.ctx, func(ctx context.Context) error { return f.Run(ctx, args.Values) }); err != nil {
		return err
	}
	return args.Judge(t.ctx, step)
}

// refuseKernel keeps a kernel from being called as if it were a host function, as its library exports it like one.
func refuseKernel(library []byte, target driver.Target, symbol string) error {
	file, err := codeobject.Read(library)
	if err != nil {
		return nil //nolint:nilerr // it has no kernels
	}
	if _, err := file.ForKernel(target, symbol); err == nil {
		return fmt.Errorf("%s is a kernel: run it with `loader launch`, or call the host function that launches it", symbol)
	}
	return nil
}
