package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/internal/engine"
	"github.com/hiploader/hiploader/internal/engine/argument"
)

// linker gives the checks of a manifest their references.
type linker struct {
	entries    map[string]*entry
	checks     map[string]*engine.Check
	isNamed    map[string]bool // as another's reference
	references engine.References
}

func linkReferences(entries []*entry) error {
	l := linker{map[string]*entry{}, map[string]*engine.Check{}, map[string]bool{}, engine.References{}}
	for _, e := range entries {
		l.entries[e.name] = e
		l.isNamed[e.reference] = true
		for i := range e.checks {
			l.checks[e.checks[i].Name] = &e.checks[i]
			if e.checks[i].Name != e.name { // a single variant or file can be named too
				l.entries[e.checks[i].Name] = e
			}
		}
	}
	for _, e := range entries {
		if err := l.link(e, nil); err != nil {
			return err
		}
	}
	return nil
}

// link links an entry after its reference. waiting names those that have led to it.
func (l *linker) link(e *entry, waiting []string) error {
	if e.linked {
		return nil
	}
	at, target := cmp.Or(e.places["reference"], e.at), l.entries[e.reference]
	if slices.Contains(waiting, e.name) {
		return at.errorf("the references are circular: %s", strings.Join(append(waiting, e.name), " -> "))
	}
	// What stands in the defaults is meant for the candidates, and not for their reference or for checks that compare nothing.
	inherited := func(key string) bool { return e.places[key].table == "defaults" }
	if e.reference == "" || inherited("reference") && (target == e || !e.checks[0].Args.Compares()) {
		e.linked = true
		return e.refuseWantRef(inherited("args") && l.isNamed[e.name])
	}
	var err error
	if target == nil {
		err = l.linkFile(e)
	} else if err = l.link(target, append(waiting, e.name)); err != nil {
		return err
	} else {
		err = l.linkEntry(e, target)
	}
	if e.linked = true; err != nil {
		return at.errorf("reference: %w", err)
	}
	return nil
}

// refuseWantRef is for an entry with no reference. If drop is set, it takes want=ref away instead.
func (e *entry) refuseWantRef(drop bool) error {
	for i := range e.checks {
		if args := &e.checks[i].Args; drop {
			*args = args.WithoutReference()
		} else if args.NeedsReference() {
			return e.places["args"].errorf(`want=ref needs a reference; add reference = "NAME" to the check %s, naming another check or a file`, e.name)
		}
	}
	return nil
}

func (l *linker) linkFile(e *entry) error {
	path := argument.Resolve(e.dir, e.reference)
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		names := slices.Sorted(maps.Keys(l.entries))
		return fmt.Errorf("no check or file has that name: %w", unknown("check", e.reference, names[:min(len(names), 20)]))
	}
	references := engine.References{}
	for i := range e.checks {
		if err := references.LinkFile(&e.checks[i], e.reference, path); err != nil {
			return err
		}
	}
	return nil
}

// linkEntry gives each variant the variant of the reference that has the same values.
func (l *linker) linkEntry(e, target *entry) error {
	for i := range e.checks {
		reference := l.checks[e.reference]
		if reference == nil && target.pattern {
			return fmt.Errorf("%s is a check for each file of a pattern; name one, such as %s", e.reference, target.checks[0].Name)
		} else if reference == nil {
			variant, err := e.variants[i].For(target.sweep)
			if err != nil {
				return fmt.Errorf("cannot choose a variant of %s: %w; name one, such as %s", e.reference, err, target.checks[0].Name)
			}
			reference = l.checks[variant.Name(e.reference)]
		}
		if err := l.references.Link(&e.checks[i], reference); err != nil {
			return err
		}
	}
	return nil
}
