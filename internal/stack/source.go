package stack

import (
	"debug/dwarf"
	"slices"

	"github.com/ianlancetaylor/demangle"

	"github.com/hiploader/hiploader/hip/driver"
)

// frames names one address: first the calls inlined there, then the function.
func (l location) frames() []driver.Frame {
	if l.module == nil {
		return []driver.Frame{{Module: l.name}}
	}
	frames := guarded(l.sourceFrames)
	if len(frames) == 0 {
		frames = []driver.Frame{{}}
	}
	// The symbol has scope and parameters also where debug information omits them.
	if symbol := l.module.functionAt(l.address); symbol != "" {
		frames[len(frames)-1].Function = symbol
	}
	for i := range frames {
		frames[i].Function = readable(frames[i].Function)
		frames[i].Module = l.name
	}
	return frames
}

func readable(symbol string) string {
	const maxLengthLog2 = 10
	return demangle.Filter(withoutCloneSuffix(symbol), demangle.MaxLength(maxLengthLog2))
}

func (l location) sourceFrames() ([]driver.Frame, error) {
	debug := l.module.debug()
	if debug == nil {
		return nil, nil
	}
	entries := debug.Reader()
	unit, err := entries.SeekPC(l.address)
	if err != nil {
		return nil, err
	}
	lines, err := debug.LineReader(unit)
	if err != nil || lines == nil {
		return nil, err
	}
	place := placeOf(lines, l.address)
	var frames []driver.Frame
	for _, function := range slices.Backward(functionsAt(debug, entries, l.address)) {
		place.Function = nameOf(debug, function)
		frames = append(frames, place)

		place = driver.Frame{}
		file, inlined := function.Val(dwarf.AttrCallFile).(int64)
		if files := lines.Files(); inlined && file < int64(len(files)) && files[file] != nil {
			line, _ := function.Val(dwarf.AttrCallLine).(int64)
			place = driver.Frame{File: files[file].Name, Line: int(line)}
		}
	}
	if frames == nil {
		return []driver.Frame{place}, nil
	}
	return frames, nil
}

// placeOf reads the whole table: LineReader.SeekPC takes its sequences to be
// in order, which they are not when functions have sections of their own.
func placeOf(lines *dwarf.LineReader, address uint64) (place driver.Frame) {
	var previous, row dwarf.LineEntry
	for ; lines.Next(&row) == nil; previous = row {
		if previous.File != nil && !previous.EndSequence && previous.Address <= address && address < row.Address {
			place = driver.Frame{File: previous.File.Name, Line: previous.Line}
		}
	}
	return place
}

// functionsAt reads on through a unit, and returns the function that holds the
// address and the calls inlined there, outermost first.
func functionsAt(debug *dwarf.Data, entries *dwarf.Reader, address uint64) (functions []*dwarf.Entry) {
	for {
		entry, _ := entries.Next()
		if entry == nil || entry.Tag == dwarf.TagCompileUnit {
			return functions
		}
		if entry.Tag != dwarf.TagSubprogram && entry.Tag != dwarf.TagInlinedSubroutine {
			continue
		}
		ranges, _ := debug.Ranges(entry)
		if !slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] <= address && address < r[1] }) {
			continue
		}
		if entry.Tag == dwarf.TagSubprogram {
			functions = nil
		}
		functions = append(functions, entry)
	}
}

// nameOf follows an inlined call or a definition to its declaration.
func nameOf(debug *dwarf.Data, entry *dwarf.Entry) (name string) {
	const maxHops = 4
	for hop := 0; entry != nil && hop < maxHops; hop++ {
		if mangled, ok := entry.Val(dwarf.AttrLinkageName).(string); ok {
			return mangled
		}
		if plain, ok := entry.Val(dwarf.AttrName).(string); ok {
			name = plain
		}
		origin, ok := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		if !ok {
			origin, ok = entry.Val(dwarf.AttrSpecification).(dwarf.Offset)
		}
		if !ok {
			break
		}
		entries := debug.Reader()
		entries.Seek(origin)
		entry, _ = entries.Next()
	}
	return name
}
