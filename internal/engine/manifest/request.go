package manifest

import (
	"github.com/hiploader/hiploader/internal/array/shm"
	"github.com/hiploader/hiploader/internal/engine"
)

// Request makes the checks of one [[check]] table that stands in no file. It comes from the
// program that started the host, so its paths are trusted as those of the command line are.
func Request(keys map[string]any, shared *shm.Lease) ([]engine.Check, error) {
	defaults := newDraft("")
	defaults.check.Args.Shared = shared
	check, err := defaults.build(keys, place{table: "check"})
	return []engine.Check{check}, err
}
