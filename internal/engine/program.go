package engine

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/device/backend"
	"github.com/hiploader/hiploader/internal/engine/framework"
	"github.com/hiploader/hiploader/internal/process/sandbox"
	"github.com/hiploader/hiploader/internal/process/supervise"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// Program runs an executable, which passes by its exit code.
type Program struct {
	// Path is a file, or if there is none of that name, a command in PATH.
	Path string
	Args []string
	// EachTest makes a check of each test of a GoogleTest or Catch2 program: see [ListTests].
	EachTest bool
	// Stdout and Stderr, if set, get what the program prints, unchanged.
	Stdout, Stderr io.Writer
}

func (p Program) inputs() []string { return []string{p.Path} }

func (p Program) validate(expect Expect) error {
	if _, err := strconv.ParseUint(expect.Result, 10, 8); err != nil && expect.Result != "" && expect.Result != "any" {
		return fmt.Errorf("cannot expect %q of a program: want an exit code from 0 to 255, or any", expect.Result)
	}
	if p.EachTest && expect.Result != "" {
		return errors.New("each test passes by its framework's verdict, so each-test cannot be combined with expect")
	}
	if strings.Contains(strings.Join(p.Args, ""), "\x00") {
		return errors.New("an argument cannot hold a NUL byte")
	}
	return nil
}

// executable is a Program that has been found.
type executable struct {
	Program
	path  string   // absolute
	files []string // the program and its libraries, unless it is a script
	// hasKernels says that the file itself holds code for a GPU.
	hasKernels bool
}

func (p Program) find() (*executable, error) {
	path := p.Path
	info, err := os.Stat(path)
	if (err != nil || info.IsDir()) && !strings.Contains(path, "/") {
		if path, err = exec.LookPath(path); err != nil {
			return nil, fmt.Errorf("there is no program %s, here or in PATH", p.Path)
		}
		info, err = os.Stat(path)
	}
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case compile.IsSource(path):
		return nil, fmt.Errorf("%s is source: `loader call --symbol main` builds and runs it", path)
	}
	hasKernels, err := checkELF(path)
	if err != nil {
		return nil, err
	}
	if unix.Access(path, unix.X_OK) != nil {
		return nil, fmt.Errorf("%s may not be executed: see its permissions (chmod +x)", path)
	}
	path, err = filepath.Abs(path)
	return &executable{Program: p, path: path, files: sandbox.LibraryFiles(path), hasKernels: hasKernels}, err
}

// checkELF refuses the files that would crash if they were run, through no fault of their code. It leaves the rest to exec.
func checkELF(path string) (hasKernels bool, err error) {
	defer func() { _ = recover() }() // debug/elf can panic on a damaged file
	file, err := elf.Open(path)
	if err != nil {
		if (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) && framework.Mentions([]string{path}, elf.ELFMAG) {
			return false, fmt.Errorf("%s is truncated", path)
		}
		return false, nil
	}
	defer file.Close()
	needed, _ := file.ImportedLibraries() // exec will say what is damaged
	hasLoader := slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	if file.Type == elf.ET_DYN && !hasLoader && (len(needed) > 0 || file.Entry == 0) {
		return false, fmt.Errorf("%s is a library, not an executable: call a function of it with `loader call`", path)
	}
	return file.Section(".nv_fatbin") != nil || file.Section(".hip_fatbin") != nil, nil
}

func (p Program) prepare(t *task) (func(), error) {
	if err := p.validate(t.Expect); err != nil {
		return nil, err
	}
	e, err := p.find()
	return func() {
		want := cmp.Or(t.Expect.Result, "0")
		step, exit := t.runProgram(e, framework.Command{})
		if step.Rule = "passes by exiting with " + want; want == "any" {
			step.Rule = "passes by surviving"
		}
		if step.Status == "" {
			step.Status, step.Message = report.Pass, fmt.Sprint("exited with ", exit.Code)
			if code, err := strconv.Atoi(want); err == nil && code != exit.Code {
				step.Status, step.Message = report.Fail, step.Message+", want "+want
			}
		}
		t.emitProgram(step, exit)
	}, err
}

// loaderFailure matches what the dynamic loader says of a program that it cannot start.
var loaderFailure = lazy.Regexp(`(?m)(error while loading shared libraries: .*|symbol lookup error: .*)\n?\z`)

// runProgram gives the step a status only if the program could not be run, or faulted.
func (t *task) runProgram(e *executable, extra framework.Command) (step report.Step, exit supervise.Exit) {
	program, err := t.confine(e)
	if err == nil {
		program.Args, program.ReportFlag = slices.Concat(e.Args, extra.Args), extra.ReportFlag
		release := t.device.pool.reserve(t.ctx)
		t.use(&step, false, func() { exit, err = program.Run(t.ctx) })
		release()
		step.Seconds = exit.Elapsed.Seconds()
	}
	step.PID, step.Protections, step.Output, step.Phase = exit.Pid, exit.Protections, exit.Output, report.Call
	if e.hasKernels && t.config.checksKernels() {
		step.Notes = []driver.Note{{Kind: driver.NotChecked, Message: "an executable's kernels and memory are not checked: give its source to `loader call --symbol main`"}}
	}
	const loaderStatus = 127
	switch {
	case err != nil:
		step.SetError(report.Start, err)
	case exit.Fault != nil:
		step.SetError(report.Call, exit.Fault)
	case exit.Code == loaderStatus && loaderFailure().MatchString(exit.Output):
		step.SetError(report.Start, errors.New(loaderFailure().FindStringSubmatch(exit.Output)[1]))
	default:
		step.Returned = new(int64(exit.Code))
	}
	return step, exit
}

func (t *task) emitProgram(step report.Step, exit supervise.Exit) {
	if step.Status.OK() {
		step.Phase = ""
	} else {
		step.Hint = exit.Hint
	}
	t.emit(step)
}

// confine says where and under what limits the program runs.
func (t *task) confine(e *executable) (program supervise.Program, err error) {
	spec := t.spec(t.device)
	// Without the GPU that was asked for, a program might pass by skipping. Looking takes a process, so it is done only in doubt.
	if spec.Ordinal != 0 || spec.Backend != backend.WithDefaults(driver.Selection{Backend: driver.Auto}).Backend {
		if _, err := t.device.target(t); err != nil {
			return program, err
		}
	}
	if allowLibrary(&spec, e.path, e.files, t.Dir); t.Dir == "" {
		spec.Sandbox.Read = append(spec.Sandbox.Read, e.path)
	}
	program, err = spec.Program()
	program.Path, program.Timeout, program.Stdout, program.Stderr = e.path, t.config.limits().Run, e.Stdout, e.Stderr
	// A leak check traces its own process, and only the sandbox can tell when to let it.
	program.Untraced = spec.Sandbox.Off && framework.Mentions(e.files, "__asan_init", "__lsan_init", "liblsan.")
	return program, err
}
