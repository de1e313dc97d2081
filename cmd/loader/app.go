package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/hashicorp/go-hclog"

	"github.com/hiploader/hiploader/host/report"
)

// app is what every command's Run method is given.
type app struct {
	ctx            context.Context // ends at Ctrl-C
	stdout, stderr *os.File
	json           bool
	logger         hclog.Logger
	parsed         *kong.Context
	passed         []string // the words after "--"
	saved          bool     // the report files have been written
	// present, if set, is given the report in place of the console, and gives the exit code.
	present func(*report.Report) error
	signal  syscall.Signal // to end with, in place of an exit code
}

// exitCode is the error of a command that has already printed its result, and only needs to exit.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// main runs a command line and returns the exit code.
func (a *app) main(args []string) int {
	var line commands
	parser := newParser(&line)
	args = separateProgram(parser.Model, args)
	err := a.run(parser, &line, args)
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
	if failed.SetError(err); !a.saved {
		a.saveFailure(args, failed)
	}
	if !a.json || failed.WriteJSON(a.stdout) != nil {
		fmt.Fprintln(a.stderr, "loader:", report.Text(failed.Message))
	}
	return failed.ExitCode()
}

func (a *app) run(parser *kong.Kong, line *commands, args []string) error {
	if end := slices.Index(args, "--"); end >= 0 {
		args, a.passed = args[:end], args[end+1:]
	}
	// A line that does not parse must still be answered in JSON.
	a.json = slices.Contains(args, "--json") || slices.Contains(args, "--json=true")

	selected, err := parse(parser, args)
	if err != nil {
		return err
	}
	if name := selected.Selected().Name; len(a.passed) > 0 && name != "call" && name != "exec" && name != "complete" {
		return errors.New("only `loader call` takes arguments after --")
	}
	a.parsed, a.json = selected, line.JSON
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
