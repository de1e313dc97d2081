package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/hiploader/hiploader/hip/driver"
)

// Printer writes a run for a person: the device, a line for each step as it
// ends, and a summary.
type Printer struct {
	Color bool
	// Many holds the details of failures back for the summary, and leaves out those of passes.
	Many bool
	// Verbose gives the details of passes even with Many.
	Verbose bool
	// NameWidth is the width of the longest name, if that is known.
	NameWidth int

	devices []driver.Info
}

const maxNameWidth = 40

// Step writes one step.
func (p *Printer) Step(w io.Writer, s *Step) {
	text := p.line(s)
	if !p.Many || p.Verbose && s.Status == Pass {
		text += indent(explain(s, true))
	}
	fmt.Fprint(w, text)
}

// Summary ends the output.
func (p *Printer) Summary(w io.Writer, r *Report) {
	for _, d := range r.allDevices() {
		p.Device(w, d)
	}
	verdict := p.paint(colorOf(r.Status), strings.ToUpper(string(r.Status))+":")
	if len(r.Steps) == 0 && r.Message != "" {
		fmt.Fprintln(w, verdict, Text(r.Message))
		return
	}
	counts := map[Status]int{}
	for i := range r.Steps {
		s := &r.Steps[i]
		counts[s.Status]++
		if p.Many && !s.Status.OK() {
			fmt.Fprint(w, "\n"+p.line(s)+indent(explain(s, true)))
		}
	}
	if p.rankings(w, r); len(r.Steps) > 0 {
		fmt.Fprintln(w)
	}
	if r.Protections != nil {
		inForce := "none"
		if len(r.Protections) > 0 {
			inForce = Line(strings.Join(r.Protections, ", "))
		}
		fmt.Fprintln(w, p.paint(dim, "protections: "+inForce))
	}
	if r.Message != "" {
		fmt.Fprintln(w, Text(r.Message))
	}
	fmt.Fprintf(w, "%s %s in %s%s\n", verdict, tally(counts, r.NotRun), duration(r.Seconds), shardOf(r.Suite))
}

// Device writes a line that names d, once for each device.
func (p *Printer) Device(w io.Writer, d driver.Info) {
	if slices.Contains(p.devices, d) {
		return
	}
	p.devices = append(p.devices, d)
	fmt.Fprintf(w, "%s %s\n", p.paint(bold, Line(fmt.Sprintf("%s device %d:", d.Backend, d.Ordinal))), Line(d.Name+" ("+d.Arch+")"))
}

func (p *Printer) line(s *Step) string {
	name := Line(FullName(s.Plugin, s.Name))
	p.NameWidth = min(max(p.NameWidth, len(name)), maxNameWidth)
	status := p.paint(colorOf(s.Status), fmt.Sprintf("%-5s", strings.ToUpper(string(s.Status))))
	took := p.paint(dim, fmt.Sprintf("%8s", duration(s.Seconds)))
	return strings.TrimRight(fmt.Sprintf("%s %-*s %s  %s", status, p.NameWidth, name, took, headline(s)), " ") + "\n"
}

func indent(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString("      " + line)
	}
	return out.String()
}

func tally(counts map[Status]int, notRun int) string {
	parts := []string{fmt.Sprintf("%d passed", counts[Pass])}
	add := func(n int, one, many string) {
		if n > 0 {
			parts = append(parts, english.Plural(n, one, many))
		}
	}
	add(counts[Fail], "failed", "failed")
	add(counts[Error], "error", "errors")
	add(counts[Faulted], "fault", "faults")
	add(counts[Unavailable], "unavailable", "unavailable")
	add(counts[Skip], "skipped", "skipped")
	add(notRun, "not run", "not run")
	return strings.Join(parts, ", ")
}

func shardOf(s *Suite) string {
	if s == nil || s.Shards == 1 {
		return ""
	}
	return fmt.Sprintf(" (shard %d/%d of %s)", s.Shard, s.Shards, english.Plural(s.Checks, "check", ""))
}

// Select Graphic Rendition codes.
const (
	bold, dim          = "1", "2"
	red, green, yellow = "1;31", "1;32", "1;33"
)

func colorOf(s Status) string {
	switch s {
	case Pass:
		return green
	case Fail, Faulted:
		return red
	}
	return yellow
}

func (p *Printer) paint(code, text string) string {
	if !p.Color {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}
