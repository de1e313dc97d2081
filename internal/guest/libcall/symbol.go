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

// findSymbol finds the function by its exported name, or else by its name in C++. That
// comes before a dependency's function, as a C++ tanh or select is not the one in libm or libc.
func (c *call) findSymbol() (function uintptr, missing error) {
	c.symbol = c.Symbol
	if function, missing = c.library.Symbol(c.symbol); missing == nil {
		if owner, _ := c.libc.definition(function); owner == c.library.LinkMap() {
			return function, nil
		}
	}
	var labels, matches, instances []string
	for _, name := range exportedFunctions(c.Path) {
		label := strings.ReplaceAll(codeobject.Label(name), "[abi:cxx11]", "")
		switch {
		case strings.ReplaceAll(label, " ", "") == strings.ReplaceAll(c.Symbol, " ", ""):
			matches = append(matches, name)
		case strings.HasPrefix(label, c.Symbol+"<") && strings.HasSuffix(label, ">"):
			instances = append(instances, label)
		case !strings.HasPrefix(label, "_") && !strings.HasPrefix(label, "std::"):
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
	case len(instances) > 0:
		slices.Sort(instances)
		return 0, fmt.Errorf("%s is a template; name an instance: %s", c.Symbol, excerpt.List(instances, maxSuggestions))
	case len(labels) == 0 || missing == nil:
		return function, missing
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
