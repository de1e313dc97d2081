package unwind

import (
	"debug/dwarf"
	"slices"

	"github.com/hiploader/hiploader/hip/driver"
)

// unit is the debug information of one source file, read once for all its frames.
type unit struct {
	files     []*dwarf.LineFile
	lines     []lineSpan
	functions []function // each before those inlined in it
}

type lineSpan struct {
	start, end uint64
	file       *dwarf.LineFile
	line       int
}

type function struct {
	entry  *dwarf.Entry
	ranges [][2]uint64
}

func (m *module) unitAt(address uint64) (*unit, error) {
	entries := m.debug().Reader()
	root, err := entries.SeekPC(address)
	if err != nil {
		return nil, err
	}
	if known, ok := m.units.Load(root.Offset); ok {
		return known.(*unit), nil
	}
	u := &unit{}
	if lines, _ := m.debug().LineReader(root); lines != nil {
		u.readLines(lines)
	}
	u.readFunctions(m.debug(), entries)
	m.units.Store(root.Offset, u)
	return u, nil
}

// readLines takes the whole table: LineReader.SeekPC assumes that its sequences
// are in order, which they are not when functions have sections of their own.
func (u *unit) readLines(lines *dwarf.LineReader) {
	var previous, row dwarf.LineEntry
	for ; lines.Next(&row) == nil; previous = row {
		if previous.File != nil && !previous.EndSequence && previous.Address < row.Address {
			u.lines = append(u.lines, lineSpan{previous.Address, row.Address, previous.File, previous.Line})
		}
	}
	u.files = lines.Files()
}

func (u *unit) readFunctions(debug *dwarf.Data, entries *dwarf.Reader) {
	for {
		entry, _ := entries.Next()
		if entry == nil || entry.Tag == dwarf.TagCompileUnit {
			return
		}
		if entry.Tag != dwarf.TagSubprogram && entry.Tag != dwarf.TagInlinedSubroutine {
			continue
		}
		if ranges, _ := debug.Ranges(entry); len(ranges) > 0 {
			u.functions = append(u.functions, function{entry, ranges})
		} else if entry.Val(dwarf.AttrDeclaration) != nil {
			entries.SkipChildren()
		}
	}
}

func (u *unit) placeOf(address uint64) driver.Frame {
	for _, span := range u.lines {
		if span.start <= address && address < span.end {
			return driver.Frame{File: span.file.Name, Line: span.line}
		}
	}
	return driver.Frame{}
}

// functionsAt returns the function that holds the address and the calls
// inlined there, outermost first.
func (u *unit) functionsAt(address uint64) (nested []*dwarf.Entry) {
	for _, f := range u.functions {
		if !slices.ContainsFunc(f.ranges, func(r [2]uint64) bool { return r[0] <= address && address < r[1] }) {
			continue
		}
		if f.entry.Tag == dwarf.TagSubprogram {
			nested = nil
		}
		nested = append(nested, f.entry)
	}
	return nested
}

// callSiteOf is empty for a function that is not inlined.
func (u *unit) callSiteOf(function *dwarf.Entry) driver.Frame {
	file, inlined := function.Val(dwarf.AttrCallFile).(int64)
	if !inlined || file >= int64(len(u.files)) || u.files[file] == nil {
		return driver.Frame{}
	}
	line, _ := function.Val(dwarf.AttrCallLine).(int64)
	return driver.Frame{File: u.files[file].Name, Line: int(line)}
}
