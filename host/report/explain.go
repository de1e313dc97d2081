package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

// headline is what a step's line says after its name and time.
func headline(s *Step) string {
	first, _, _ := strings.Cut(s.Message, "\n")
	if s.Phase == Compile {
		first = cmp.Or(excerpt.FirstError(s.Output), first)
	}
	var parts []string
	if first != "" {
		parts = append(parts, first)
	}
	if s.Status == Pass {
		parts = append(parts, evidence(s)...)
	}
	return Line(strings.Join(parts, "; "))
}

// evidence lists what was checked for a step that passed.
func evidence(s *Step) (parts []string) {
	switch {
	case s.Fault != nil:
	case s.Returned != nil && s.Rule != "" && s.Message == "":
		parts = append(parts, fmt.Sprintf("returned %d (%s)", *s.Returned, s.Rule))
	case s.Rule != "":
		parts = append(parts, s.Rule)
	case s.Compared == nil || s.Message != "":
	case *s.Compared == 0:
		parts = append(parts, "nothing was compared")
	default:
		parts = append(parts, english.Plural(*s.Compared, "element matches", "elements match"))
	}
	if t := s.KernelSeconds; t != nil {
		parts = append(parts, fmt.Sprintf("median %s of %d (%s to %s)", duration(t.Median), t.N, duration(t.P10), duration(t.P90)))
	}
	if s.Speedup > 0 {
		parts = append(parts, times(s.Speedup)+" as fast as "+s.Reference)
	}
	if len(s.Notes) > 0 {
		parts = append(parts, english.Plural(len(s.Notes), "note", ""))
	}
	if s.Code != "" {
		parts = append(parts, s.Code+" code")
	}
	return parts
}

// explain is all that a step holds beyond its headline, as labelled lines that are safe to print.
func explain(s *Step, withOutput bool) string {
	var out strings.Builder
	row := func(label string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				fmt.Fprintf(&out, "%-9s %s\n", label, Text(line))
				label = ""
			}
		}
	}
	row("", strings.Split(s.Message, "\n")[1:]...)
	if s.Fault != nil {
		row("source", quote(s.Fault.Source)...)
		row("fault", Line(describeFault(s)))
		row("stack", stack(s.Fault.Frames)...)
	} else if s.Status != Pass {
		row("phase", Line(string(s.Phase)))
	}
	if s.Status != Pass {
		row("rule", Line(s.Rule))
	}
	for _, t := range s.Tolerances {
		text := fmt.Sprintf("argument %d: rtol %s, atol %s", t.Arg+1, t.Rtol, t.Atol)
		if t.SmallAtol != "" {
			text += fmt.Sprintf(", or %s for values up to %s", t.SmallAtol, t.SmallUpTo)
		}
		row("tolerance", Line(text))
	}
	for _, note := range s.Notes {
		row("note", append([]string{Line(string(note.Kind) + ": " + note.Message)}, quote(note.Source)...)...)
	}
	if s.Resources != nil && s.Resources.Registers > 0 && s.Status == Pass {
		row("resources", s.Resources.String())
	}
	if s.Unloaded != nil && !*s.Unloaded {
		row("note", "the library stayed loaded after dlclose")
	}
	row("saved", Line(strings.Join(s.Saved, ", ")))
	if withOutput && s.Output != "" {
		// The bar keeps the code's output from being mistaken for the loader's own.
		lines := strings.Split(strings.TrimSuffix(Text(s.Output), "\n"), "\n")
		for i, line := range lines {
			lines[i] = strings.TrimRight("| "+line, " ")
		}
		row("output", lines...)
	}
	row("hint", Line(s.Hint))
	row("repeat", Line(s.Command))
	return out.String()
}

// quote gives a line for each line of source that could be read.
func quote(source []driver.SourceLine) (lines []string) {
	for _, s := range source {
		if s.Text != "" {
			lines = append(lines, Line(fmt.Sprintf("%s:%d | %s", s.File, s.Line, strings.ReplaceAll(s.Text, "\t", " "))))
		}
	}
	return lines
}

func describeFault(s *Step) string {
	f := s.Fault
	text := string(f.Kind)
	if s.Phase != "" {
		text += " in " + string(s.Phase)
	}
	if len(f.Launches) > 0 {
		text += ", kernel " + strings.Join(f.Launches, " or ")
	}
	if f.Signal != "" {
		text += ", " + f.Signal
	}
	if f.Address != "" {
		text += ", address " + f.Address
	}
	if f.ExitCode != nil {
		text += fmt.Sprintf(", exit code %d", *f.ExitCode)
	}
	return text
}

// stack gives a line for each frame, and one for a whole recursion.
func stack(frames []driver.Frame) (lines []string) {
	for i := 0; i < len(frames); {
		frame, first := frames[i], i
		for i < len(frames) && frames[i] == frame {
			i++
		}
		line := fmt.Sprintf("#%d %s", first, cmp.Or(frame.Function, "?"))
		if frame.File != "" {
			line += fmt.Sprintf(" at %s:%d", frame.File, frame.Line)
		} else if frame.Module != "" {
			line += " in " + frame.Module
		}
		if i-first > 1 {
			line += fmt.Sprintf(" (%d times)", i-first)
		}
		lines = append(lines, Line(line))
	}
	return lines
}

// duration keeps about three digits.
func duration(seconds float64) string {
	switch {
	case seconds < 0.0009995:
		return fmt.Sprintf("%.3g us", seconds*1e6)
	case seconds < 0.9995:
		return fmt.Sprintf("%.3g ms", seconds*1e3)
	case seconds < 100:
		return fmt.Sprintf("%.3g s", seconds)
	}
	return (time.Duration(seconds) * time.Second).String()
}
