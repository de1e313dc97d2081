// Package finding words what a kernel's checks have recorded, as a compiler would: what happened, to
// which element of which argument, on which line, and in which block and thread. It serves every back
// end. A record comes from a plugin, so none of its fields is trusted.
package finding

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

const (
	maxNotesPerKernel = 16
	maxTextBytes      = 400
)

// Kernel is what is known of a kernel beyond its records. It is for one goroutine at a time.
type Kernel struct {
	codeobject.Kernel
	// ReadSource returns a file's text, or "" if it cannot or may not be read. It may be nil.
	ReadSource func(file string) string

	sources map[string]*source
	noted   []noteKey
}

// noteKey tells notes apart, so that a kernel which is launched in a loop gives each only once.
type noteKey struct {
	kind         driver.FindingKind
	file, detail string
	line         int
}

// Launch is the run of a kernel that made some records.
type Launch struct {
	*Kernel
	Args []byte
	// Buffers lists the live buffers, and then those that were freed lately, newest first. It is called only
	// if there is something to word.
	Buffers func() []Buffer
	// PlaceOf gives the FILE:LINE of the call that allocated a buffer, or "". It may be nil.
	PlaceOf func(base uint64) string
}

// Buffer is an allocation of device memory.
type Buffer struct {
	Base  uint64
	Bytes int
	Freed bool
}

var faultKinds = map[driver.FindingKind]driver.FaultKind{
	driver.BadAddress: driver.OutOfBounds, driver.DataRace: driver.Race, driver.FailedAssertion: driver.DeviceAssert,
	driver.Misaligned: driver.DeviceError, driver.Trap: driver.DeviceError,
}

var noteKinds = map[driver.FindingKind]driver.NoteKind{
	driver.SuspectedRace: driver.PossibleRace, driver.PoisonRead: driver.UninitializedRead, driver.Unchecked: driver.NotChecked,
}

// FirstFault returns the record that decides a launch's verdict, or nil. A bad address comes first,
// since a skipped access can cause any of the others.
func FirstFault(findings []driver.Finding) *driver.Finding {
	i := slices.IndexFunc(findings, func(f driver.Finding) bool { return f.Kind == driver.BadAddress })
	if i < 0 {
		i = slices.IndexFunc(findings, func(f driver.Finding) bool { return faultKinds[f.Kind] != "" })
	}
	if i < 0 {
		return nil
	}
	return &findings[i]
}

// Explain gives a fault the kind, message, address and source lines of its Finding.
func (l Launch) Explain(fault *driver.Fault) {
	f := fault.Finding
	if f == nil || faultKinds[f.Kind] == "" {
		return
	}
	fault.Kind, fault.Message, fault.Source = faultKinds[f.Kind], l.word(f), l.quote(f)
	if f.Space == driver.GlobalSpace && (f.Kind == driver.BadAddress || f.Kind == driver.Misaligned) {
		fault.Address = new(f.Address)
	}
}

// Notes words the records that are no faults, unless the kernel has given them before.
func (l Launch) Notes(findings []driver.Finding) (notes []driver.Note) {
	for _, f := range findings {
		kind, key := noteKinds[f.Kind], noteKey{f.Kind, f.File, f.Detail, f.Line}
		if kind != "" && len(l.noted) < maxNotesPerKernel && !slices.Contains(l.noted, key) {
			l.noted = append(l.noted, key)
			notes = append(notes, driver.Note{Kind: kind, Message: l.Label + ": " + l.word(&f), Source: l.quote(&f)})
		}
	}
	return notes
}

func (l Launch) word(f *driver.Finding) string {
	detail := oneLine(f.Detail)
	switch f.Kind {
	case driver.Unchecked:
		return detail + position(f.Access)
	case driver.FailedAssertion:
		if detail == "" {
			return "an assertion failed" + where(f.Access)
		}
		return "assertion `" + detail + "` failed" + where(f.Access)
	}
	text := "trap" + where(f.Access)
	if f.Kind != driver.Trap {
		text = l.wordAccess(f)
	}
	if detail != "" {
		text += "; " + detail
	}
	return text
}

func (l Launch) wordAccess(f *driver.Finding) string {
	t := l.targetOf(f)
	access := t.access(opOf(f.Access))
	switch f.Kind {
	case driver.BadAddress:
		return access + t.whyOutside() + where(f.Access)
	case driver.Misaligned:
		return fmt.Sprintf("misaligned %s%s, whose address is no multiple of %d%s", access, t.space, f.Bytes, where(f.Access))
	case driver.PoisonRead:
		return access + t.space + ", which nothing has written" + where(f.Access)
	}
	text := access + t.space + where(f.Access)
	verb := ", races with "
	if f.Kind == driver.SuspectedRace {
		verb = ", may race with "
	}
	if f.Other == nil {
		return text + verb + "another thread"
	}
	return text + verb + "the " + opOf(*f.Other) + strings.TrimPrefix(where(*f.Other), ",")
}

func opOf(a driver.Access) string { return cmp.Or(oneLine(string(a.Op)), "access") }

func position(a driver.Access) string {
	if a.File == "" || a.Line <= 0 {
		return ""
	}
	return fmt.Sprintf(", at %s:%d", oneLine(filepath.Base(a.File)), a.Line)
}

func where(a driver.Access) string {
	at := position(a)
	switch {
	case a.ThreadUnknown:
		return at
	case at == "":
		at = ", in"
	default:
		at += ","
	}
	return fmt.Sprintf("%s block %s, thread %s", at, coordinates(a.Block), coordinates(a.Thread))
}

func coordinates(d driver.Dim3) string {
	switch {
	case d.Z != 0:
		return fmt.Sprintf("(%d,%d,%d)", d.X, d.Y, d.Z)
	case d.Y != 0:
		return fmt.Sprintf("(%d,%d)", d.X, d.Y)
	}
	return fmt.Sprint(d.X)
}

func (k *Kernel) quote(f *driver.Finding) (lines []driver.SourceLine) {
	for _, a := range []*driver.Access{&f.Access, f.Other} {
		if a == nil || position(*a) == "" {
			continue
		}
		line := driver.SourceLine{File: oneLine(a.File), Line: a.Line, Text: oneLine(k.source(a.File).line(a.Line))}
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

var lineEnds = strings.NewReplacer("\n", " ", "\r", " ")

func oneLine(text string) string {
	return strings.TrimSpace(lineEnds.Replace(excerpt.Of(text, maxTextBytes)))
}
