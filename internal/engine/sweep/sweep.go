// Package sweep makes many checks of one: a check for each file that a pattern
// matches, and for each combination of the values that some macros are swept over.
package sweep

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// MaxVariants bounds the checks that one sweep, with its files, may make.
const MaxVariants = 100_000

// Sweep is macros, each with the values that it is to take. The zero Sweep has one variant, which is empty.
type Sweep []axis

type axis struct {
	name   string
	values []string
}

var identifier = lazy.Regexp(`^[A-Za-z_]\w*$`)

// Parse reads texts such as "TILE=8,16,32".
func Parse(texts []string) (s Sweep, err error) {
	for _, text := range texts {
		name, values, found := strings.Cut(text, "=")
		if !found {
			return nil, fmt.Errorf("%q is not NAME=VALUE,VALUE, such as TILE=8,16,32", text)
		}
		if s, err = s.With(strings.TrimSpace(name), strings.Split(values, ",")); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// With adds a macro.
func (s Sweep) With(name string, values []string) (Sweep, error) {
	switch {
	case !identifier().MatchString(name):
		return nil, fmt.Errorf("%q is not the name of a macro", name)
	case slices.ContainsFunc(s, func(a axis) bool { return a.name == name }):
		return nil, fmt.Errorf("%s is swept twice; give all its values at once", name)
	case len(values) == 0:
		return nil, fmt.Errorf("%s has no values", name)
	}
	added, seen := axis{name: name}, map[string]bool{}
	for _, value := range values {
		if value = strings.TrimSpace(value); value == "" {
			return nil, fmt.Errorf("%s has an empty value", name)
		} else if seen[value] {
			return nil, fmt.Errorf("%s has the value %s twice", name, value)
		}
		added.values, seen[value] = append(added.values, value), true
	}
	return append(slices.Clip(s), added), nil
}

// Variants lists every combination, with the last macro varying fastest. Each is to be run on that many files.
func (s Sweep) Variants(files int) ([]Variant, error) {
	count := float64(files)
	for _, a := range s {
		count *= float64(len(a.values))
	}
	if count > MaxVariants {
		return nil, fmt.Errorf("the sweep has %s variants, and at most %s are allowed", humanize.Commaf(count), humanize.Comma(MaxVariants))
	}
	variants := []Variant{nil}
	for _, a := range s {
		var longer []Variant
		for _, v := range variants {
			for _, value := range a.values {
				longer = append(longer, append(slices.Clip(v), a.name+"="+value))
			}
		}
		variants = longer
	}
	return variants, nil
}

// Variant gives each swept macro one value, as "TILE=8".
type Variant []string

// Name is that of the variant of a check: "matmul[TILE=8]".
func (v Variant) Name(check string) string {
	if len(v) == 0 {
		return check
	}
	return check + "[" + strings.Join(v, ",") + "]"
}

// Macros are the swept names.
func (v Variant) Macros() (names []string) {
	for _, macro := range v {
		name, _, _ := strings.Cut(macro, "=")
		names = append(names, name)
	}
	return names
}

// Options define the macros for a compiler.
func (v Variant) Options() (options []string) {
	for _, macro := range v {
		options = append(options, "-D"+macro)
	}
	return options
}

// For is the variant of another sweep that has v's values. It fails if v leaves a choice.
func (v Variant) For(s Sweep) (other Variant, err error) {
	for _, a := range s {
		value, swept := v.value(a.name)
		switch {
		case !swept && len(a.values) == 1:
			value = a.values[0]
		case !swept:
			return nil, fmt.Errorf("it sweeps %s, which this check does not", a.name)
		case !slices.Contains(a.values, value):
			return nil, fmt.Errorf("it has no variant with %s=%s", a.name, value)
		}
		other = append(other, a.name+"="+value)
	}
	return other, nil
}

func (v Variant) value(name string) (string, bool) {
	for _, macro := range v {
		if value, found := strings.CutPrefix(macro, name+"="); found {
			return value, true
		}
	}
	return "", false
}
