package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/hiploader/hiploader/internal/engine"
	"github.com/hiploader/hiploader/internal/engine/framework"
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
	if filepath.Base(c.Program) == filepath.Base(os.Args[0]) && len(a.passed) > 0 && a.passed[0] == "exec" {
		return errors.New("`loader exec` is given twice: set CMAKE_TEST_LAUNCHER or CMAKE_CROSSCOMPILING_EMULATOR, not both")
	}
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
	if !c.EachTest {
		if err := c.allowReports(a.passed); err != nil {
			return err
		}
	}
	return c.run(a, []engine.Check{check}, nil)
}

// exactly is a filter for that one name.
func exactly(name string) string { return "^" + regexp.QuoteMeta(name) + "$" }

// allowReports lets the program write the files that its command line tells its test framework to write.
func (c *execCommand) allowReports(args []string) error {
	for _, path := range framework.Outputs(args) {
		// The sandbox can allow only what exists.
		err := os.MkdirAll(filepath.Dir(path), 0o777)
		if _, missing := os.Stat(path); err == nil && missing != nil {
			err = os.WriteFile(path, nil, 0o666)
		}
		if err != nil {
			return fmt.Errorf("cannot write the program's report: %w", err)
		}
		c.AllowWrite = append(c.AllowWrite, path)
	}
	return nil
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
