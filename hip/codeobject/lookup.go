package codeobject

import (
	"fmt"
	"slices"
	"sync"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

// Kernel finds a kernel by its lowered name, its label, or a name expression
// that the object was compiled with. Spelling that C++ ignores makes no
// difference. An unknown name gives an error with the code [driver.NotFound].
func (o *Object) Kernel(name string) (*Kernel, error) {
	i, err := o.index().kernels.find("kernel", name)
	if err != nil {
		return nil, err
	}
	return &o.Kernels[i], nil
}

// Global finds a variable as [Object.Kernel] finds a kernel.
func (o *Object) Global(name string) (*Global, error) {
	i, err := o.index().globals.find("variable", name)
	if err != nil {
		return nil, err
	}
	return &o.Globals[i], nil
}

type nameIndex struct {
	once             sync.Once
	kernels, globals nameTable
}

func (o *Object) index() *nameIndex {
	index := o.names
	if index == nil { // it did not come from Read
		index = new(nameIndex)
	}
	index.once.Do(func() {
		for _, kernel := range o.Kernels {
			index.kernels.add(kernel.Name, kernel.Label)
		}
		for _, global := range o.Globals {
			index.globals.add(global.Name, global.Label)
		}
		for expression, lowered := range o.Names {
			index.kernels.addExpression(expression, lowered)
			index.globals.addExpression(expression, lowered)
		}
	})
	return index
}

// nameTable maps names to positions in an object's kernels or globals.
type nameTable struct {
	names, labels []string
	exact         map[string]int   // by lowered name, and by canonical name expression
	byLabel       map[string][]int // overloads share a label
}

func (t *nameTable) add(name, label string) {
	if t.exact == nil {
		t.exact, t.byLabel = map[string]int{}, map[string][]int{}
	}
	i, key := len(t.names), canonicalName(label)
	t.names, t.labels = append(t.names, name), append(t.labels, label)
	t.exact[name], t.byLabel[key] = i, append(t.byLabel[key], i)
}

func (t *nameTable) addExpression(expression, lowered string) {
	if i, ok := t.exact[lowered]; ok {
		t.exact[canonicalName(expression)] = i
	}
}

func (t *nameTable) find(what, name string) (int, error) {
	if i, ok := t.exact[name]; ok {
		return i, nil
	}
	key := canonicalName(name)
	if i, ok := t.exact[key]; ok {
		return i, nil
	}
	switch matches := t.byLabel[key]; len(matches) {
	case 0:
		return 0, t.notFound(what, name)
	case 1:
		return matches[0], nil
	default:
		var candidates []string
		for _, i := range matches {
			candidates = append(candidates, fmt.Sprintf("%s for %s", t.names[i], Demangle(t.names[i])))
		}
		return 0, driver.Errorf(driver.InvalidValue, "the %s name %q is ambiguous; use a lowered name: %s", what, name, listSome(candidates))
	}
}

func (t *nameTable) notFound(what, name string) error {
	if len(t.labels) == 0 {
		return driver.Errorf(driver.NotFound, "no %s %q: the module has no %ss", what, name, what)
	}
	// Only some labels are listed, so those that share the longest prefix with the name come first.
	likeness := func(label string) (n int) {
		for n < min(len(label), len(name)) && label[n] == name[n] {
			n++
		}
		return n
	}
	labels := slices.Sorted(slices.Values(t.labels))
	if len(labels) > maxListed {
		slices.SortStableFunc(labels, func(a, b string) int { return likeness(b) - likeness(a) })
	}
	return driver.Errorf(driver.NotFound, "no %s %q: the module has %s", what, name, listSome(labels))
}

const maxListed = 20

// listSome joins items for a message, and keeps it short.
func listSome(items []string) string {
	shortened := make([]string, len(items))
	for i, item := range items {
		shortened[i] = fmt.Sprintf("%.200s", item)
	}
	return excerpt.List(shortened, maxListed)
}
