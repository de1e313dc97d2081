package libcall

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/hiploader/hiploader/internal/text/excerpt"
)

const maxSuggestions = 8

// suggestSymbol returns the end of a message about a symbol that a library lacks.
func suggestSymbol(path, wanted string) string {
	file, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	symbols, _ := file.DynamicSymbols() // without them there is just no suggestion
	var plain []string
	for _, symbol := range symbols {
		if symbol.Section == elf.SHN_UNDEF || elf.ST_TYPE(symbol.Info) != elf.STT_FUNC {
			continue
		}
		if !strings.HasPrefix(symbol.Name, "_") {
			plain = append(plain, symbol.Name)
		} else if demangle.Filter(symbol.Name, demangle.NoParams) == wanted {
			return fmt.Sprintf(`; the C++ function of that name is exported as %s: declare it extern "C"`, symbol.Name)
		}
	}
	if len(plain) == 0 {
		return ""
	}
	slices.Sort(plain)
	return "; it exports " + excerpt.List(plain, maxSuggestions)
}
