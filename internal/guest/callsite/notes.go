package callsite

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

const (
	maxLeakNotes = 8
	maxLineBytes = 400
)

func lineOf(frame driver.Frame) driver.SourceLine {
	line := driver.SourceLine{File: frame.File, Line: frame.Line}
	if frame.Line > 0 {
		source, _ := compile.ReadSource(frame.File) // the sandbox decides what can be quoted
		if lines := strings.SplitN(source, "\n", frame.Line+1); len(lines) >= frame.Line {
			line.Text = excerpt.Of(strings.TrimSpace(lines[frame.Line-1]), maxLineBytes)
		}
	}
	return line
}

// note puts the line's position between two parts of a message.
func note(kind driver.NoteKind, line driver.SourceLine, before, after string) driver.Note {
	if line.Line == 0 {
		return driver.Note{Kind: kind, Message: before + after}
	}
	message := fmt.Sprintf("%s at %s:%d%s", before, filepath.Base(line.File), line.Line, after)
	return driver.Note{Kind: kind, Message: message, Source: []driver.SourceLine{line}}
}

// Failure is the note for a call that returned an error. why names the error.
func Failure(s Site, call, why string) driver.Note {
	return note(driver.RuntimeError, s.Line(), call, " failed with "+why)
}

// Allocation is memory that native code has allocated.
type Allocation struct {
	Site  Site
	Bytes int
}

// Leaks has a note for each line that made any of the allocations, for the most bytes first.
func Leaks(allocations []Allocation) (notes []driver.Note) {
	type leak struct {
		line         driver.SourceLine
		count, bytes int64
	}
	bySite, byLine := map[Site]*leak{}, map[driver.SourceLine]*leak{}
	for _, a := range allocations {
		if bySite[a.Site] == nil {
			line := a.Site.Line()
			byLine[line] = cmp.Or(byLine[line], &leak{line: line})
			bySite[a.Site] = byLine[line]
		}
		bySite[a.Site].count++
		bySite[a.Site].bytes += int64(a.Bytes)
	}
	leaks := slices.SortedFunc(maps.Values(byLine), func(a, b *leak) int {
		return cmp.Or(cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.line.File, b.line.File), cmp.Compare(a.line.Line, b.line.Line))
	})
	for _, l := range leaks[:min(len(leaks), maxLeakNotes)] {
		what, verb := "a buffer of "+humanize.Comma(l.bytes)+" bytes, allocated", ", was"
		if l.count > 1 {
			what, verb = fmt.Sprintf("%s buffers of %s bytes in all, allocated", humanize.Comma(l.count), humanize.Comma(l.bytes)), ", were"
		}
		if l.line.Line == 0 {
			what += " by code with no line information"
		}
		notes = append(notes, note(driver.Leak, l.line, what, verb+" never freed"))
	}
	if more := len(leaks) - maxLeakNotes; more > 0 {
		notes = append(notes, driver.Note{Kind: driver.Leak, Message: fmt.Sprintf("smaller buffers were never freed either (lines that allocated them: %d)", more)})
	}
	return notes
}
