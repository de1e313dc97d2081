package engine

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/engine/plugin"
	"github.com/hiploader/hiploader/internal/engine/sweep"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
	"github.com/hiploader/hiploader/internal/process/sandbox"
	"github.com/hiploader/hiploader/internal/process/sanitizer"
	"github.com/hiploader/hiploader/internal/process/unwind"
	"github.com/hiploader/hiploader/internal/sys/debugfile"
)

// Call calls a function of a library, in a fresh process.
type Call struct {
	// Files is one library, or sources that are built into one.
	Files                []string
	Text                 string // if set, the source, which the one file only names
	Options, LinkOptions []string
	// Symbol is the function. If it is empty, [DefaultSymbol].
	Symbol string
	// Argv are the arguments of main, after Argv0, which is by default the first file's absolute path.
	Argv0 string
	Argv  []string
	// Inherits says when the check's arguments are passed, if they were written for several checks.
	Inherits Inheritance
}

// Inheritance says whether a function gets the arguments of a plugin.toml's defaults, which may be meant for kernels only.
type Inheritance int

// The kinds of Inheritance. By default the arguments are the check's own.
const (
	UnlessRefused Inheritance = iota + 1 // unless the function is known to have no parameters
	IfDeclared                           // only if it is known to have some
)

func (c Call) inputs() []string { return c.Files }

// request returns what the plugin is asked, with the first file as the library, and what its answer is judged by.
func (c Call) request(expect Expect) (*pluginpb.CallRequest, rule, error) {
	symbol := cmp.Or(c.Symbol, DefaultSymbol)
	if len(c.Argv) > 0 && symbol != "main" {
		return nil, rule{}, fmt.Errorf("only the symbol main takes a command line, and the symbol is %s; a function's data goes in --arg", symbol)
	}
	if strings.Contains(symbol+strings.Join(c.Argv, ""), "\x00") {
		return nil, rule{}, errors.New("a symbol or an argument cannot hold a NUL byte")
	}
	// Given a bare name, dlopen would search the system's folders instead.
	path, pathErr := filepath.Abs(c.Files[0])
	request := &pluginpb.CallRequest{Path: []byte(path), Symbol: symbol, Last: true}
	if symbol == "main" {
		for _, arg := range append([]string{cmp.Or(c.Argv0, path)}, c.Argv...) {
			request.Argv = append(request.Argv, []byte(arg))
		}
	}
	rule, err := newRule(symbol, cmp.Or(expect.Returns, "int"), expect.Result)
	request.NeedsResult = rule.needsResult()
	return request, rule, cmp.Or(err, pathErr)
}

// library is a Call whose code is ready to load.
type library struct {
	Call
	request *pluginpb.CallRequest
	rule    rule
	// path is the first file's, and files are those that loading reads.
	path      string
	files     []string
	origin    string // empty unless it was built here
	sanitizer sanitizer.Runtime
	opensGPU  bool // before it is loaded
}

func (c Call) prepare(t *task) (func(), error) {
	l, err := c.library(t)
	if err != nil {
		return nil, err
	}
	t.image = l.request.Image
	plain, err := c.libraryToTime(t, l)
	run := func() report.Step {
		if len(t.Args.Args) > 0 {
			if step := t.withFunction(l, t.config.Checked, false, t.runFunction); !errors.Is(step.Err, errNoParams) {
				return step
			}
		}
		return t.withProcess(l, t.config.Checked, func(p *plugin.Process, step *report.Step) { t.call(p, l.request, l.rule, step) })
	}
	return func() {
		first := t.rerunIfSlowed(run)
		if first.Compared != nil { // it was called with data
			first = t.timed(first, func() report.Step { return t.timeFunction(plain, &first) })
		}
		t.emit(first)
	}, err
}

// library builds the sources, if there are any.
func (c Call) library(t *task) (l *library, err error) {
	l = &library{Call: c}
	if l.request, l.rule, err = c.request(t.Expect); err != nil {
		return nil, err
	}
	if l.path = string(l.request.Path); len(c.Files) > 1 || compile.IsSource(l.path) {
		// A GPU makes its contexts one at a time, so it should not wait for the compiler.
		if l.opensGPU = len(t.Args.Args) > 0 && c.Inherits != IfDeclared && t.config.Backend != driver.CPU; l.opensGPU {
			defer t.device.pool.expect(t.librarySpec(l, t.config.Checked))()
		}
		built, err := c.build(t)
		if err != nil {
			return nil, err
		}
		if t.phase = report.Dlsym; len(t.Args.Args) > 0 {
			if err := refuseKernel(built.Image, *t.builtFor, l.request.Symbol); err != nil {
				return nil, err
			}
		}
		name := "lib" + strings.TrimSuffix(filepath.Base(l.path), filepath.Ext(l.path)) + ".so"
		l.request.Path, l.request.Image, l.origin = []byte(name), built.Image, built.Origin()
	}
	t.phase = report.Start
	l.files = append(sandbox.LibraryFiles(l.path), sandbox.ImageFiles(l.request.Image)...)
	l.sanitizer, err = sanitizer.Find(l.request.Image, l.files)
	return l, err
}

// withProcess returns the step that work makes in a fresh process, which may load the library.
func (t *task) withProcess(l *library, checked bool, work func(*plugin.Process, *report.Step)) report.Step {
	began := time.Now()
	p, err := t.device.pool.take(t.ctx, t.librarySpec(l, checked), true)
	if err != nil {
		return failedStep(report.Start, err, began)
	}
	defer t.device.pool.discard(p)
	step := report.Step{Code: l.origin}
	work(p.Process, &step)
	t.ranChecks, t.doubt = checked && t.config.checksKernels() && p.HasLaunched(), p.Doubt()
	if p.Annotate(&step); l.origin != "" { // the name of a library that was built here means nothing to the user
		built := regexp.MustCompile(`(/[^:]*/)?` + regexp.QuoteMeta(strings.ToValidUTF8(string(l.request.Path), "\uFFFD")))
		step.Message = built.ReplaceAllLiteralString(step.Message, strings.Join(l.Files, " "))
	}
	return step
}

// librarySpec describes a process that may load the library.
func (t *task) librarySpec(l *library, checked bool) plugin.Spec {
	spec := t.spec(t.device)
	spec.Sanitizer, spec.Checked, spec.OpensDevice = l.sanitizer, checked, l.opensGPU
	spec.Interpose = checked && t.config.checksKernels() && spec.Backend != driver.CPU
	allowLibrary(&spec, l.path, l.files, t.Dir)
	if l.opensGPU && t.config.checksKernels() {
		return spec.WithFewQueues()
	}
	return spec
}

// allowLibrary lets a process read the files of a library and its dependencies, and its folder or that of its source.
// A plugin.toml in pluginDir could name any folder, so it gets its own project instead.
func allowLibrary(spec *plugin.Spec, path string, files []string, pluginDir string) {
	folders := sandbox.LibraryFolders(path)
	if pluginDir != "" {
		folders = sandbox.PluginFolders(pluginDir)
	}
	spec.Sandbox.Read = slices.Concat(spec.Sandbox.Read, files, debugfile.Hidden(path))
	spec.Sandbox.Folders = slices.Concat(spec.Sandbox.Folders, folders)
}

func (c Call) build(t *task) (library compile.Result, err error) {
	t.phase = report.Compile
	input := driver.Library{Options: t.compilerOptions(c.Options), LinkOptions: c.LinkOptions}
	if c.Text != "" {
		input.Files = []driver.SourceFile{{Path: c.Files[0], Text: c.Text}}
	} else if input.Files, err = compile.ReadSources(c.Files); err != nil {
		return library, err
	}
	err = t.compile(func(tools compile.Toolchain, target driver.Target) (err error) {
		library, err = tools.Library(t.ctx, target, input)
		return cmp.Or(err, sweep.RefuseRedefined(t.Swept, library.Log))
	})
	return library, err
}

// call gives step the verdict on one call in p.
func (t *task) call(p *plugin.Process, request *pluginpb.CallRequest, rule rule, step *report.Step) {
	step.Rule = rule.String()
	var result *pluginpb.CallResult
	var err error
	t.use(step, false, func() { result, err = p.Call(t.ctx, t.config.limits(), request, step) })
	if err == nil {
		if result.GetUnloaded() || request.Argv == nil { // a program need not unload
			step.Unloaded = new(result.GetUnloaded())
		}
		rule.judge(step, result)
		return
	}
	if result != nil {
		step.Returned = rule.returned(result)
	}
	step.SetError(step.Phase, err)
	switch {
	case step.Phase == report.Dlopen && compile.IsSource(string(request.Path)):
		step.Hint = "this is source: `loader build --library` makes a library of it"
	case step.Phase == report.Dlclose && step.Fault != nil && step.Fault.Signal == "SIGSEGV" && unwind.UserFrame(step.Fault.Frames) < 0:
		step.Hint = "a thread that the library started may have outlived it: join it before the function returns, or in a destructor"
	}
}
