package main

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine"
)

const (
	listedPasses = 50 // on a terminal, the passes of a longer run only move the bar
	barWidth     = 30 // leaves room for the terminal's own ^C
)

// console shows a run to a person, under a progress bar where there is a terminal.
type console struct {
	file    *os.File
	printer report.Printer

	progress   *mpb.Progress // nil without a bar
	bar        *mpb.Bar
	hidePasses bool
	notPassed  atomic.Int64
}

func newConsole(file *os.File, checks []engine.Check, verbose bool) *console {
	terminal := term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
	c := &console{file: file}
	c.printer = report.Printer{Color: terminal && os.Getenv("NO_COLOR") == "", Many: len(checks) != 1, Verbose: verbose}
	for _, check := range checks {
		width := len(report.FullName(check.Plugin, check.Name))
		if check.Name == "" {
			width += len("local kernel again") // a provider's steps are not known yet
		}
		c.printer.NameWidth = max(c.printer.NameWidth, width)
	}
	if terminal && len(checks) > 1 {
		c.hidePasses = len(checks) > listedPasses && !verbose
		c.progress = mpb.New(mpb.WithOutput(file), mpb.WithWidth(barWidth))
		c.bar = c.progress.AddBar(int64(len(checks)),
			mpb.BarRemoveOnComplete(),
			mpb.PrependDecorators(decor.CountersNoUnit("%d/%d")),
			mpb.AppendDecorators(
				decor.Any(func(decor.Statistics) string { return fmt.Sprintf("%d not passed, ", c.notPassed.Load()) }),
				decor.AverageETA(decor.ET_STYLE_GO), decor.Name(" left")))
	}
	return c
}

func (c *console) step(s *report.Step) {
	var w io.Writer = c.file
	if c.progress != nil {
		w = c.progress
	}
	if !s.Status.OK() {
		c.notPassed.Add(1)
	}
	if s.Device != nil {
		c.printer.Device(w, *s.Device)
	}
	if !s.Status.OK() || !c.hidePasses {
		c.printer.Step(w, s)
	}
}

func (c *console) checkDone() {
	if c.bar != nil {
		c.bar.Increment()
	}
}

func (c *console) finish(r *report.Report) {
	if c.progress != nil {
		c.bar.Abort(true)
		c.progress.Wait()
	}
	c.printer.Summary(c.file, r)
}
