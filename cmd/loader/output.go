package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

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
	if err := reportContents().refuseLoss(f.paths()...); err != nil {
		return nil, err
	}
	o := &output{app: a}
	for i, file := range []**os.File{&o.report, &o.jsonl, &o.junit} {
		if path := f.paths()[i]; path != "" {
			var err error
			if *file, err = os.Create(path); err != nil {
				return nil, fmt.Errorf("cannot write the report: %w", err)
			}
			// The run outlives a reader of its output such as head. Ignoring the signal would pass to the plugins.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		}
	}
	if !a.json && a.present == nil {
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

func (o *output) save(r *report.Report) {
	o.app.saved = true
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
}

// finish writes the report everywhere, and returns its exit code.
func (o *output) finish(r *report.Report) error {
	o.save(r)
	if o.app.present != nil {
		return o.app.present(r)
	}
	if o.console != nil {
		o.console.finish(r)
	} else if err := r.WriteJSON(o.app.stdout); err != nil && !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return exitCode(r.ExitCode())
}

// saveFailure puts the report of a command that could not start in its report files, where an earlier
// run's pass would otherwise stay. It reads the raw words, since they may be what did not parse.
func (a *app) saveFailure(args []string, failed *report.Report) {
	var words []string
	for _, arg := range args {
		if arg == "--" {
			break
		}
		if strings.HasPrefix(arg, "--") {
			words = append(words, strings.SplitN(arg, "=", 2)...)
		} else {
			words = append(words, arg)
		}
	}
	merging := slices.Contains(words, "merge")
	for i := 1; i < len(words); i++ {
		var f reportFlags
		path := words[i]
		field := map[string]*string{"--report": &f.Report, "--jsonl": &f.JSONL, "--junit": &f.JUnit}[words[i-1]]
		if field == nil || strings.HasPrefix(path, "--") {
			continue
		}
		if others := slices.Concat(words[:i], words[i+1:]); merging && (holdsShard(path) || refuseOverwrite([]string{path}, others) != nil) {
			continue // it is one of the inputs
		}
		if _, isFile := identify(path); isFile { // opening a pipe could block
			*field = path
			if out, err := f.open(a, nil); err == nil {
				out.save(failed)
			}
		}
	}
}
