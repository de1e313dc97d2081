package libcall

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

const maxSuggestions = 8

// findSymbol finds the function by its exported name, or else by its name in C++.
func (c *call) findSymbol() (function uintptr, missing error) {
	c.symbol = c.Symbol
	if function, missing = c.library.Symbol(c.symbol); missing == nil {
		return function, nil
	}
	var labels, matches []string
	for _, name := range exportedFunctions(c.Path) {
		label := codeobject.Label(name)
		if strings.ReplaceAll(label, " ", "") == strings.ReplaceAll(c.Symbol, " ", "") {
			matches = append(matches, name)
		} else if !strings.HasPrefix(label, "_") && !strings.HasPrefix(label, "std::") {
			labels = append(labels, label)
		}
	}
	switch {
	case len(matches) == 1:
		c.symbol = matches[0]
		return c.library.Symbol(c.symbol)
	case len(matches) > 1:
		slices.Sort(matches)
		for i, name := range matches {
			matches[i] += " for " + codeobject.Demangle(name)
		}
		return 0, fmt.Errorf("%s is overloaded; give its mangled name: %s", c.Symbol, excerpt.List(matches, maxSuggestions))
	case len(labels) == 0:
		return 0, missing
	}
	slices.Sort(labels)
	return 0, fmt.Errorf("%w; it exports %s", missing, excerpt.List(slices.Compact(labels), maxSuggestions))
}

// exportedFunctions is empty for a file that cannot be read.
func exportedFunctions(path string) (names []string) {
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	symbols, _ := file.DynamicSymbols()
	for _, symbol := range symbols {
		if symbol.Section != elf.SHN_UNDEF && elf.ST_TYPE(symbol.Info) == elf.STT_FUNC {
			names = append(names, symbol.Name)
		}
	}
	return names
}
