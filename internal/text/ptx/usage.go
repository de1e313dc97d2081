package ptx

import (
	"slices"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

var (
	anyName = lazy.Regexp(`[\w$%]+`)
	// memoryDeclaration matches a state space that stands alone, as it does in no instruction.
	memoryDeclaration = lazy.Regexp(`[^\w]\.(global|const)\b`)
)

// UsesVariables reports whether any function may name or declare a global or constant variable.
func (m *Module) UsesVariables() bool {
	variables := map[string]bool{}
	for _, item := range m.Items {
		for _, v := range item.Variables {
			variables[v.Name] = v.Space != "shared"
		}
	}
	return slices.ContainsFunc(m.Items, func(item Item) bool {
		if item.Function == nil {
			return false
		}
		return memoryDeclaration().MatchString(item.Text) ||
			slices.ContainsFunc(anyName().FindAllString(item.Text, -1), func(name string) bool { return variables[name] })
	})
}
