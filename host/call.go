package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/device/ring"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
	"github.com/hiploader/hiploader/internal/process/sandbox"
	"github.com/hiploader/hiploader/internal/process/supervise"
)

// Call is one function of a shared library, and what it has to return.
type Call struct {
	Path string
	// Symbol is a function without parameters, or main. If empty, [DefaultSymbol].
	Symbol string
	// Args are for main, after Argv0, which is by default the library's absolute path.
	Argv0 string
	Args  []string
	// Expect is a number, or "any" to ask only that the function survive. If empty,
	// DefaultSymbol passes by returning a positive number, and any other by returning 0.
	Expect string
	// Returns is "int", the default, "bool" or "void".
	Returns string
	// ReadPaths may be read, besides the library's folder and its dependencies.
	ReadPaths []string
}

// Validate reports what is wrong with c, whatever its library is.
func (c Call) Validate() error {
	_, err := c.rule()
	return err
}

func (c Call) rule() (rule, error) {
	symbol := cmp.Or(c.Symbol, DefaultSymbol)
	if len(c.Args) > 0 && symbol != "main" {
		return rule{}, fmt.Errorf("only the symbol main takes arguments, and the symbol is %s", symbol)
	}
	if strings.Contains(symbol+strings.Join(c.Args, ""), "\x00") {
		return rule{}, errors.New("a symbol or an argument cannot hold a NUL byte")
	}
	return newRule(symbol, cmp.Or(c.Returns, "int"), c.Expect)
}

// RunCall opens a library in a fresh process, binding all its symbols at once,
// calls the function, waits for the device and closes the library. Whatever
// happens is in the step.
func RunCall(ctx context.Context, config Config, call Call) report.Step {
	step := report.Step{Name: call.Path}
	rule, err := call.rule()
	if err != nil {
		step.SetError(report.Start, err)
		return step
	}
	request, err := call.request(rule.symbol)
	if err != nil {
		step.SetError(report.Start, err)
		return step
	}
	config.AllowRead = slices.Concat(config.AllowRead, call.ReadPaths, sandbox.LibraryPaths(string(request.Path)))
	p, err := config.startSeeingOneGPU(ctx, "")
	if err != nil {
		step.SetError(report.Start, err)
		return step
	}
	defer p.Close()
	p.call(ctx, config, &step, request, rule)
	p.conclude(&step)
	return step
}

func (c Call) request(symbol string) (*pluginpb.CallRequest, error) {
	// Given a bare name, dlopen would search the system's folders instead.
	path, err := filepath.Abs(c.Path)
	request := &pluginpb.CallRequest{Path: []byte(path), Symbol: symbol, Last: true}
	if symbol == "main" {
		request.Argv = [][]byte{[]byte(cmp.Or(c.Argv0, path))}
		for _, arg := range c.Args {
			request.Argv = append(request.Argv, []byte(arg))
		}
	}
	return request, err
}

// call gives step the verdict on one call.
func (p *child) call(ctx context.Context, config Config, step *report.Step, request *pluginpb.CallRequest, rule rule) {
	step.Rule = rule.String()
	result, err := runStep(ctx, p, config, step, report.Call, p.rpc.Call, request)
	if fault, ok := errors.AsType[*driver.Fault](err); ok {
		if message, undefined := supervise.UndefinedSymbol(fault); undefined {
			step.Output, err = fault.Output, errors.New(message)
		}
	}
	if err == nil && p.ringWasWritten() {
		step.Phase, err = report.Call, &driver.Fault{Kind: driver.Protocol, Message: ring.ErrCorrupt.Error()}
	}
	if err != nil {
		if returned, ok := p.progress.Result(); ok {
			step.Returned = rule.value(returned)
		}
		step.SetError(step.Phase, err)
		step.Hint = callHint(step, string(request.Path))
		return
	}
	if result.GetUnloaded() || request.Argv == nil { // a program need not unload
		step.Unloaded = new(result.GetUnloaded())
	}
	if result.GetDevice() != nil {
		step.Device = config.describe(result.GetDevice())
	}
	rule.judge(step, result.GetReturned())
}

// callHint names the usual cause of a failure whose message does not.
func callHint(step *report.Step, library string) string {
	switch {
	case step.Phase == report.Dlopen && compile.IsSource(library):
		return "this is source: `loader build --library` makes a library of it"
	case step.Phase == report.Dlclose && step.Fault != nil && step.Fault.Kind == driver.Crash && len(step.Fault.Frames) == 0:
		return "a thread that the library started may have outlived it: join it before the function returns, or in a destructor"
	}
	return ""
}

// ringWasWritten looks for pages in the device's shared memory, which a call has no use for.
func (p *child) ringWasWritten() bool {
	info, err := p.memory.Stat()
	return err == nil && info.Sys().(*syscall.Stat_t).Blocks > 0
}
