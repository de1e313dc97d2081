package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine/framework"
	"github.com/hiploader/hiploader/internal/process/supervise"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

// maxTests bounds the tests of one program, as each takes a process.
const maxTests = 100_000

func (c *Check) hasTests() bool {
	p, isProgram := c.Code.(Program)
	return isProgram && p.EachTest
}

// ListTests replaces each [Program] that has EachTest with a check for each of its tests, so that they can be filtered
// and sharded. The programs are run to list them. The check NAME gives NAME[TEST], and one without a name gives TEST.
func ListTests(ctx context.Context, options Options, checks []Check) []Check {
	if !slices.ContainsFunc(checks, func(c Check) bool { return c.hasTests() }) {
		return checks
	}
	e, lists := New(options), make([][]Check, len(checks))
	for i := range checks {
		if lists[i] = checks[i : i+1]; checks[i].hasTests() {
			e.list(ctx, &checks[i], func(tests []Check) { lists[i] = tests })
		}
	}
	e.Close()
	return slices.Concat(lists...)
}

// submitTests is Submit for a program whose tests have not been listed.
func (e *Engine) submitTests(ctx context.Context, check *Check, emit func(report.Step), done func()) {
	e.pending.Add(1)
	e.list(ctx, check, func(tests []Check) {
		go func() { // the listing holds a slot that the tests may need
			defer e.pending.Done()
			var running sync.WaitGroup
			var emitting sync.Mutex
			for i := 0; i < len(tests) && (i == 0 || ctx.Err() == nil); i++ {
				running.Add(1)
				e.Submit(ctx, &tests[i], func(s report.Step) {
					emitting.Lock()
					defer emitting.Unlock()
					emit(s)
				}, running.Done)
			}
			running.Wait()
			done()
		}()
	})
}

// list calls done with the checks of a program's tests, or with one [Broken] check that says why there are none.
func (e *Engine) list(ctx context.Context, check *Check, done func([]Check)) {
	program := check.Code.(Program)
	l, lister := &listing{Program: program}, *check
	lister.Code, lister.Name, lister.Runs, lister.Expect = l, cmp.Or(check.Name, program.Path), 1, Expect{Result: check.Expect.Result}
	var tests []Check
	e.Submit(ctx, &lister, func(failed report.Step) {
		tests = []Check{{Plugin: check.Plugin, Name: lister.Name, Code: Broken{Step: &failed}, Definition: check.Definition, Command: check.Command}}
	}, func() {
		for _, name := range l.tests {
			one := *check
			if one.Name = name; check.Name != "" {
				one.Name = check.Name + "[" + name + "]"
			}
			if one.Code = (test{l, name, lister.Name}); check.CommandFor != nil {
				one.Command = check.CommandFor(one.Name)
			}
			tests = append(tests, one)
		}
		done(tests)
	})
}

// listing asks a program for its tests. It gives a step only if it finds none.
type listing struct {
	Program
	executable *executable
	framework  framework.Framework
	tests      []string
}

func (l *listing) prepare(t *task) (run func(), err error) {
	if err := l.validate(t.Expect); err != nil {
		return nil, err
	}
	if l.executable, err = l.find(); err != nil {
		return nil, err
	}
	if l.framework = framework.Detect(l.executable.files); l.framework == nil {
		return nil, fmt.Errorf("%s is built with neither GoogleTest nor Catch2, so its tests cannot be listed: run it whole, without each-test", l.Path)
	}
	if i := slices.IndexFunc(l.Args, l.framework.Reserves); i >= 0 {
		return nil, fmt.Errorf("each-test asks the program for its own list and reports, so leave out %s", l.Args[i])
	}
	return func() {
		var step report.Step
		var exit supervise.Exit
		tests, err := l.framework.List(func(command framework.Command) (framework.Reply, error) {
			stdout, e := &excerpt.Buffer{HeadBytes: supervise.MaxReportBytes, TailBytes: 1}, *l.executable
			e.Stdout, e.Stderr = stdout, nil
			step, exit = t.runProgram(&e, command)
			return framework.Reply{Stdout: []byte(stdout.String()), Report: exit.Report}, step.Err
		})
		switch {
		case step.Err != nil:
			step.Message = "listing the tests: " + step.Message
		case err != nil:
			step.SetError(report.Start, fmt.Errorf("listing the tests: %w, and exited with %d", err, exit.Code))
		case len(tests) == 0 || len(tests) > maxTests:
			step.SetError(report.Start, fmt.Errorf("the program lists %d tests, and must have from 1 to %d", len(tests), maxTests))
		default:
			l.tests, l.executable.Args = tests, l.framework.ForOneTest(l.Args)
			return
		}
		t.emitProgram(step, exit)
	}, nil
}

// test runs one test of a program.
type test struct {
	*listing
	name  string
	check string // that it comes from
}

func (x test) prepare(t *task) (func(), error) {
	return func() {
		const maxMessageBytes, maxOutputBytes = 1 << 10, 64 << 10
		step, exit := t.runProgram(x.executable, x.framework.Select(x.name, x.tests))
		verdict := x.framework.Judge(x.name, exit.Report)
		switch {
		case step.Status != "":
		case verdict.Status == "":
			step.SetError(report.Call, &driver.Fault{Kind: driver.Exit, ExitCode: &exit.Code, Message: fmt.Sprintf("exited with status %d before the test had finished", exit.Code)})
		case verdict.Status.OK() && exit.Code != 0 && exit.Code != verdict.ExitCode:
			step.Status, step.Message = report.Fail, fmt.Sprintf("the program exited with %d, though the test itself did not fail", exit.Code)
		default:
			step.Status, step.Message = verdict.Status, excerpt.Of(verdict.Message, maxMessageBytes)
		}
		step.Output, step.Sweep = step.Output+excerpt.Of(verdict.Output, maxOutputBytes), x.check
		t.emitProgram(step, exit)
	}, nil
}
