package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/engine"
	"github.com/hiploader/hiploader/internal/engine/argument"
	"github.com/hiploader/hiploader/internal/engine/sweep"
)

// templateKeys may hold arithmetic over swept names, so they are parsed once for each variant.
var templateKeys = []string{"args", "block", "grid", "kernel", "shared"}

// entry is one [[check]], and the checks that its pattern and its sweep make of it.
type entry struct {
	*draft
	at       place
	name     string
	checks   []engine.Check
	variants []sweep.Variant // of each check
	pattern  bool
	linked   bool
}

// expand makes the checks of these defaults and a table's own keys.
func (d draft) expand(given table, at place) (*entry, error) {
	d.places, d.templates = maps.Clone(d.places), maps.Clone(d.templates)
	if err := d.apply(given, at); err != nil {
		return nil, err
	}
	e := &entry{draft: &d, at: at, name: d.check.Name}
	files, position, err := d.matches(given)
	if err != nil {
		return nil, d.places["source"].errorf("%w", err)
	}
	variants, err := d.sweep.Variants(len(files))
	if err != nil {
		return nil, cmp.Or(d.places["sweep"], at).errorf("%w", err)
	}
	for _, variant := range variants {
		for _, file := range files {
			one := d
			if e.pattern = position >= 0; e.pattern {
				one.files = slices.Replace(slices.Clone(d.files), position, position+1, file)
			}
			check, err := one.variant(variant, given, at)
			if err != nil {
				return nil, err
			}
			if e.name = check.Name; e.pattern && (d.check.Name != "" || d.kind(given) == launches) {
				check.Name += "[" + file + "]"
			}
			if len(variant) > 0 {
				check.Sweep, check.Swept, check.Name = check.Name, variant.Macros(), variant.Name(check.Name)
			}
			e.checks, e.variants = append(e.checks, check), append(e.variants, variant)
		}
	}
	var lists []*argument.List
	for i := range e.checks {
		lists = append(lists, &e.checks[i].Args)
	}
	if err := sweep.RefuseSharedOutputs(lists); err != nil {
		return nil, d.places["args"].errorf("%w", err)
	}
	return e, nil
}

// matches returns the files of the pattern among the sources, and its position. With no pattern it returns one empty name, and -1.
func (d *draft) matches(given table) (files []string, position int, err error) {
	isPattern := func(path string) bool { return sweep.IsPattern(d.dir, path) }
	position = slices.IndexFunc(d.files, isPattern)
	switch {
	case position < 0 || d.places["source"].key == "code" || given["program"] != nil:
		return []string{""}, -1, nil
	case slices.ContainsFunc(d.files[position+1:], isPattern):
		return nil, 0, errors.New("only one of the sources may be a pattern, which makes a check of each file")
	}
	files, err = sweep.Match(d.dir, d.files[position])
	return files, position, err
}

// variant builds the check that has those values of the swept macros.
func (d draft) variant(v sweep.Variant, given table, at place) (engine.Check, error) {
	d.options = slices.Concat(d.options, v.Options())
	var impossible error
	for _, name := range slices.Sorted(maps.Keys(d.templates)) {
		if keys[name].kind == launches && d.kind(given) != launches {
			continue
		}
		texts, err := v.ExpandAll(d.templates[name])
		if err == nil {
			err = keys[name].set(&d, asValue(texts))
		}
		switch here := d.places[name]; {
		case err == nil:
		case len(v) == 0:
			return engine.Check{}, here.errorf("%s: %w; arithmetic in braces needs a sweep, such as sweep = {TILE = [8, 16]}", here.key, err)
		case errors.Is(err, driver.InvalidConfiguration):
			impossible = driver.Errorf(driver.InvalidConfiguration, "%s is %s: %v", name, strings.Join(texts, ","), err)
			_ = keys[name].set(&d, "1") // so that the other keys are still checked
		default:
			return engine.Check{}, here.errorf("%s, with %s: %w", here.key, strings.Join(v, ","), err)
		}
	}
	if d.templates["kernel"] != nil && d.kind(given) == launches {
		d.check.Name = cmp.Or(d.check.Name, d.templates["kernel"][0])
	}
	check, err := d.build(given, at)
	if impossible != nil {
		check.Code = engine.Impossible{Err: impossible}
	}
	return check, err
}

// asValue undoes [words].
func asValue(texts []string) any {
	if len(texts) == 1 {
		return texts[0]
	}
	var list []any
	for _, text := range texts {
		list = append(list, text)
	}
	return list
}

// keepTemplate notes a value that has braces, or forgets an earlier one. It reports whether the value cannot be parsed yet.
func (d *draft) keepTemplate(name string, value any) bool {
	texts, _ := words(value)
	if !slices.Contains(templateKeys, name) || !strings.Contains(strings.Join(texts, ""), "{") {
		delete(d.templates, name)
		return false
	}
	d.templates[name] = texts
	return name != "kernel" // which says what kind of check this is
}

// sweeps takes {TILE = [8, 16]} or ["TILE=8,16"].
func sweeps(value any) (s sweep.Sweep, err error) {
	macros, isTable := value.(table)
	if !isTable {
		texts, err := words(value)
		if err != nil {
			return nil, errors.New("expected a table, such as {TILE = [8, 16, 32]}")
		}
		return sweep.Parse(texts)
	}
	for _, name := range slices.Sorted(maps.Keys(macros)) {
		items, isList := macros[name].([]any)
		if !isList {
			items = []any{macros[name]}
		}
		values := make([]string, len(items))
		for i, item := range items {
			if values[i], err = macroValue(item); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		if s, err = s.With(name, values); err != nil {
			return nil, err
		}
	}
	return s, nil
}
