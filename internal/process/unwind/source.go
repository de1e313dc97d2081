package unwind

import (
	"bytes"
	"debug/dwarf"
	"slices"
	"strings"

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

// readable demangles a symbol, and drops the suffix that the optimiser adds, such as .cold.
func readable(symbol string) string {
	const maxLengthLog2 = 10
	name, _, _ := strings.Cut(symbol, ".")
	return demangle.Filter(name, demangle.MaxLength(maxLengthLog2))
}

func (l location) sourceFrames() ([]driver.Frame, error) {
	debug := l.module.debug()
	if debug == nil {
		return nil, nil
	}
	unit, err := l.module.unitAt(l.address)
	if err != nil {
		return nil, err
	}
	place := unit.placeOf(l.address)
	var frames []driver.Frame
	for _, function := range slices.Backward(unit.functionsAt(l.address)) {
		place.Function = nameOf(debug, function)
		frames = append(frames, place)
		place = unit.callSiteOf(function)
	}
	if frames == nil {
		return []driver.Frame{place}, nil
	}
	return frames, nil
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

// FramesIn returns a function that names an address of an ELF file, before relocation: first the calls
// inlined there, then the function.
func FramesIn(image []byte) func(address uint64) []driver.Frame {
	m := newModule(bytes.NewReader(image), func() {})
	return func(address uint64) []driver.Frame { return location{module: m, address: address}.frames() }
}
