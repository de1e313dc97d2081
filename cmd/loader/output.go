package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine"
)

// reportFlags say where a report goes, beside standard output.
type reportFlags struct {
	Report  string `group:"Reports" help:"Write the JSON report to this file." placeholder:"FILE"`
	JSONL   string `group:"Reports" name:"jsonl" help:"Write a line of JSON to this file as each step ends." placeholder:"FILE"`
	JUnit   string `group:"Reports" name:"junit" help:"Write JUnit XML to this file." placeholder:"FILE"`
	Verbose bool   `group:"Reports" short:"v" help:"With many checks, also show what the passing ones printed."`
}

func (f *reportFlags) paths() []string { return []string{f.Report, f.JSONL, f.JUnit} }

// output takes a run's steps to the terminal and the report files.
type output struct {
	app                  *app
	console              *console // nil with --json
	report, jsonl, junit *os.File
}

// open empties the files before the run, so that a bad path costs no work, and
// a run that is killed leaves no earlier run's pass behind.
func (f *reportFlags) open(a *app, checks []engine.Check) (*output, error) {
	for _, path := range f.paths() {
		// In `--junit *.so`, the shell makes the first input the flag's value.
		if hasExtension(path, ".so", ".co", ".hsaco", ".cubin", ".ptx", ".fatbin", ".npy", ".toml") {
			return nil, fmt.Errorf("the report %s is named like an input; choose another path", path)
		}
	}
	o := &output{app: a}
	for i, file := range []**os.File{&o.report, &o.jsonl, &o.junit} {
		if path := f.paths()[i]; path != "" {
			var err error
			if *file, err = os.Create(path); err != nil {
				return nil, fmt.Errorf("cannot write the report: %w", err)
			}
		}
	}
	if !a.json {
		o.console = newConsole(a.stdout, checks, f.Verbose)
	}
	return o, nil
}

func (o *output) step(s *report.Step) (err error) {
	if o.jsonl != nil {
		err = s.WriteLine(o.jsonl)
	}
	if o.console != nil {
		o.console.step(s)
	}
	return err
}

func (o *output) checkDone() {
	if o.console != nil {
		o.console.checkDone()
	}
}

// finish writes the report everywhere, and returns its exit code.
func (o *output) finish(r *report.Report) error {
	save := func(file *os.File, write func(io.Writer) error) {
		if file == nil {
			return
		}
		if err := errors.Join(write(file), file.Close()); err != nil {
			r.SetError(fmt.Errorf("cannot write the report: %w", err))
		}
	}
	save(o.jsonl, func(io.Writer) error { return nil })
	save(o.junit, r.WriteJUnit)
	save(o.report, r.WriteJSON)
	if o.console != nil {
		o.console.finish(r)
	} else if err := r.WriteJSON(o.app.stdout); err != nil {
		return err
	}
	return exitCode(r.ExitCode())
}
