package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/alecthomas/kong"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine"
)

type execCommand struct {
	Program     string `arg:"" help:"An executable. The words after it are its own arguments."`
	Expect      string `help:"The exit code that passes, or any. By default 0." placeholder:"N|any"`
	EachTest    bool   `help:"Give each test of a GoogleTest or Catch2 program a step and a process."`
	Transparent *bool  `negatable:"" help:"Pass on the program's output and exit code, and speak only of a fault. It is the default under CTest."`
	checkFlags
}

func (*execCommand) Help() string {
	return `The program is confined, limited and watched. Flags go before it.

Examples:

	loader exec --timeout 10s build/solver --size 1024
	loader exec --each-test --junit results.xml build/tests
	loader exec --each-test --filter Reduce --runs 100 build/tests
	cmake -B build -DCMAKE_CROSSCOMPILING_EMULATOR='loader;exec'`
}

func (c *execCommand) Run(a *app) error {
	program := engine.Program{Path: c.Program, Args: a.passed, EachTest: c.EachTest}
	check := engine.Check{Name: c.Program, Expect: engine.Expect{Result: c.Expect}, Definition: a.definition(), Command: a.command(a.operands())}
	if c.EachTest {
		check.Plugin, check.Name = filepath.Base(c.Program), ""
		check.CommandFor = func(name string) string { return a.command([]string{"--filter", exactly(name), c.Program}) }
	}
	oneRun := !a.json && !c.EachTest && c.Runs <= 1
	if transparent := *cmp.Or(c.Transparent, new(oneRun && readByTestRunner(a.passed))); transparent && !oneRun {
		return errors.New("--transparent is for one run of a whole program: it cannot be combined with --json, --each-test or --runs")
	} else if transparent {
		program.Stdout, program.Stderr, a.present = a.stdout, a.stderr, a.endAsProgram
		if sameFile(a.stdout, a.stderr) {
			program.Stderr = a.stdout
		}
	}
	check.Code = program
	if err := check.Validate(); err != nil {
		return err
	}
	return c.run(a, []engine.Check{check}, nil)
}

// exactly is a filter for that one name.
func exactly(name string) string { return "^" + regexp.QuoteMeta(name) + "$" }

// readByTestRunner reports whether CTest has started this command, or CMake has to discover a program's tests.
// Both match what the program prints, and its exit code.
func readByTestRunner(args []string) bool {
	isSet := func(variable string) bool { return os.Getenv(variable) != "" }
	lists := func(arg string) bool {
		return slices.Contains([]string{"--gtest_list_tests", "--list-tests", "--list-test-names-only", "--list-reporters"}, arg)
	}
	return isSet("CTEST_INTERACTIVE_DEBUG_MODE") || isSet("DASHBOARD_TEST_FROM_CTEST") || slices.ContainsFunc(args, lists)
}

func sameFile(a, b *os.File) bool {
	first, _ := a.Stat() // nil is the same as no file
	second, _ := b.Stat()
	return os.SameFile(first, second)
}

// endAsProgram ends a transparent run. A fault ends this process with a signal, since
// CTest can be told to ignore or invert an exit code, but always fails a test that crashed.
func (a *app) endAsProgram(r *report.Report) error {
	if r.Message != "" {
		fmt.Fprintln(a.stderr, "loader:", report.Text(r.Message))
	}
	if r.Message != "" || len(r.Steps) == 0 {
		return exitCode(r.ExitCode())
	}
	step := r.Steps[0]
	switch step.Output = ""; {
	case step.Status == report.Pass:
		return nil
	case step.Status == report.Fail && step.Returned != nil:
		if step.Hint != "" {
			fmt.Fprintln(a.stderr, "loader:", report.Text(step.Hint))
		}
		return exitCode(max(*step.Returned, 1))
	case step.Fault != nil:
		a.signal = cmp.Or(unix.SignalNum(step.Fault.Signal), unix.SIGABRT)
	}
	new(report.Printer).Step(a.stderr, &step)
	return exitCode(r.ExitCode())
}

// dieOf ends this process as a C program would, without Go's handler or a core file.
func dieOf(signal unix.Signal) {
	var byDefault [4]uintptr // the kernel's struct sigaction
	const maskBytes = 8
	runtime.LockOSThread()
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // the arguments are valid
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&byDefault)), 0, maskBytes, 0, 0)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), signal) // if it is blocked, the exit code stands
}

// separateProgram puts "--" after the program of `loader exec`, so that none of the words after it is taken for a flag.
func separateProgram(model *kong.Application, args []string) []string {
	flags, inExec := model.Flags, false
	for i := 0; i < len(args); i++ {
		switch word := args[i]; {
		case word == "--" && inExec && i+1 < len(args):
			return slices.Concat(args[:i], args[i+1:i+2], []string{"--"}, args[i+2:])
		case strings.HasPrefix(word, "-"):
			if slices.ContainsFunc(flags, func(f *kong.Flag) bool { return !f.IsBool() && (word == "--"+f.Name || word == "-"+string(f.Short)) }) {
				i++ // its value
			}
		case inExec:
			return slices.Concat(args[:i+1], []string{"--"}, args[i+1:])
		case word != "exec":
			return args
		default:
			command := model.Children[slices.IndexFunc(model.Children, func(n *kong.Node) bool { return n.Name == word })]
			flags, inExec = slices.Concat(flags, command.Flags), true
		}
	}
	return args
}
