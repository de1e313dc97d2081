package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/hiploader/hiploader/host/report"
)

// app is what every command's Run method is given.
type app struct {
	ctx            context.Context // ends at Ctrl-C
	stdout, stderr *os.File
	json           bool
	logger         hclog.Logger
	args           []string // the command line before "--"
	passed         []string // and after it
}

// exitCode is the error of a command that has already said all it has to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// main runs a command line and returns the exit code.
func (a *app) main(args []string) int {
	err := a.run(args)
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	failed := report.New()
	if failed.Interrupted = a.ctx.Err() != nil; failed.Interrupted {
		err = errors.New("interrupted")
	}
	failed.SetError(err)
	if !a.json || report.WriteJSON(a.stdout, failed) != nil {
		fmt.Fprintln(a.stderr, "loader:", report.Text(failed.Message))
	}
	return failed.ExitCode()
}

func (a *app) run(args []string) error {
	a.args = args
	if end := slices.Index(args, "--"); end >= 0 {
		a.args, a.passed = args[:end], args[end+1:]
	}
	// A line that does not parse must still be answered in JSON.
	a.json = slices.Contains(a.args, "--json")

	var line commands
	selected, err := parse(&line, a.args)
	if err != nil {
		return err
	}
	if len(a.passed) > 0 && selected.Selected().Name != "call" {
		return errors.New("only `loader call` takes arguments after --")
	}
	a.json = line.JSON
	a.logger = hclog.New(&hclog.LoggerOptions{Name: "loader", Level: hclog.LevelFromString(line.LogLevel), Output: a.stderr})
	return selected.Run(a)
}

// print writes a command's result: value with --json, and otherwise what text writes.
func (a *app) print(value any, text func(w io.Writer)) error {
	if a.json {
		return report.WriteJSON(a.stdout, value)
	}
	text(a.stdout)
	return nil
}
