package manifest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hiploader/hiploader/internal/array/shm"
	"github.com/hiploader/hiploader/internal/engine"
)

// Request makes the checks of one [[check]] table that stands in no file. Its paths start from folder.
// It comes from the program that started the host, so they are trusted as those of the command line are.
// Having no other check to name, it may give its reference as a table of keys.
func Request(keys map[string]any, folder string, shared *shm.Lease) ([]engine.Check, error) {
	referenceKeys, inline := keys["reference"].(table)
	if inline {
		keys = maps.Clone(keys)
		delete(keys, "reference")
	}
	defaults := newDraft("")
	defaults.dir, defaults.check.Args.Shared = folder, shared
	candidate, err := defaults.expand(keys, place{table: "check"})
	if err != nil {
		return nil, err
	}
	if !inline {
		return candidate.checks, linkReferences([]*entry{candidate})
	}
	reference, err := defaults.inlineReference(referenceKeys, keys)
	if err != nil {
		return nil, fmt.Errorf("reference: %w", err)
	}
	if reference.name == candidate.name {
		return nil, fmt.Errorf("the check and its reference are both named %q", reference.name)
	}
	candidate.reference = reference.name
	return candidate.checks, linkReferences([]*entry{candidate, reference})
}

// candidateOnly are the keys that a reference does not inherit.
var candidateOnly = []string{"code", "fault", "library", "phase", "runs", "source", "sweep"}

// inlineReference makes a reference that is run as its candidate is, unless its own keys say otherwise.
func (d draft) inlineReference(own, candidate table) (*entry, error) {
	inherited := maps.Clone(candidate)
	maps.DeleteFunc(inherited, func(key string, _ any) bool { return slices.Contains(candidateOnly, canonical(key)) })
	inherited["name"] = "reference"
	if err := d.apply(inherited, place{table: "defaults"}); err != nil {
		return nil, err
	}
	e, err := d.expand(own, place{table: "check"})
	for i := 0; err == nil && i < len(e.checks); i++ {
		e.checks[i].Args = *e.checks[i].Args.WithoutSaving()
	}
	return e, err
}
