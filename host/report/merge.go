package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read parses a report that WriteJSON wrote.
func Read(in io.Reader) (*Report, error) {
	var r Report
	decoder := json.NewDecoder(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	err := decoder.Decode(&r)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("empty or cut short; its run may have been killed")
	case err != nil:
		return nil, fmt.Errorf("not a report: %w", err)
	case r.Schema > Schema:
		return nil, fmt.Errorf("a report of schema %d, which needs a newer loader", r.Schema)
	case r.Schema < 1 || !r.Status.Valid() || slices.ContainsFunc(r.Steps, func(s Step) bool { return !s.Status.Valid() }):
		return nil, errors.New("not a report: write one with --json or --report")
	case decoder.Decode(new(any)) != io.EOF:
		return nil, errors.New("more follows the report; give each shard a file of its own")
	}
	return &r, nil
}

// Part is the report of one shard, and what messages call it.
type Part struct {
	Name string
	*Report
}

// Merge joins the reports of a suite's shards. It fails if a shard is missing,
// doubled, unfinished or from another suite.
func Merge(parts []Part) (*Report, error) {
	if err := checkSameSuite(parts); err != nil {
		return nil, err
	}
	parts = slices.SortedStableFunc(slices.Values(parts), func(a, b Part) int { return cmp.Compare(a.Suite.Shard, b.Suite.Shard) })
	if err := checkEachOnce(parts); err != nil {
		return nil, err
	}
	merged := New()
	merged.Suite = &Suite{ID: parts[0].Suite.ID, Checks: parts[0].Suite.Checks, Shards: 1}
	for _, part := range parts {
		merged.absorb(part)
	}
	if merged.Suite.Steps = new(len(merged.Steps)); len(merged.Steps) == 0 {
		merged.SetError(errors.New("no shard ran any check"))
	}
	if len(parts) > 1 && merged.NotRun == 0 {
		merged.RefuseEmptySweeps()
	}
	return merged, nil
}

func (r *Report) absorb(part Part) {
	r.Status = Worst(r.Status, part.Status)
	r.NotRun += part.NotRun
	r.Seconds = max(r.Seconds, part.Seconds)
	if !part.isComplete() {
		r.SetError(fmt.Errorf("%s: steps of shard %d/%d are missing; run it again", part.Name, part.Suite.Shard, part.Suite.Shards))
	}
	if part.Message != "" {
		r.SetError(fmt.Errorf("%s: %s", part.Name, part.Message))
	}
	for _, device := range part.allDevices() {
		r.addDevice(device)
	}
	if part.Protections != nil {
		r.addProtections(part.Protections)
	}
	for _, step := range part.Steps {
		r.Steps = append(r.Steps, step)
		r.Status = Worst(r.Status, step.Status)
	}
}

func checkSameSuite(parts []Part) error {
	if len(parts) == 0 {
		return errors.New("no reports to merge")
	}
	for _, part := range parts {
		first, suite := parts[0], part.Suite
		switch {
		case suite == nil:
			return fmt.Errorf("%s holds no shard: %s", part.Name, cmp.Or(part.Message, "it names no suite"))
		case suite.Shard < 0 || suite.Shard >= suite.Shards:
			return fmt.Errorf("%s claims to be shard %d/%d", part.Name, suite.Shard, suite.Shards)
		case suite.ID != first.Suite.ID:
			return fmt.Errorf("%s is from another suite than %s: their checks or filters differ", part.Name, first.Name)
		case suite.Shards != first.Suite.Shards:
			return fmt.Errorf("%s is one of %d shards, but %s is one of %d", part.Name, suite.Shards, first.Name, first.Suite.Shards)
		case part.Interrupted:
			return fmt.Errorf("%s: shard %d/%d was interrupted; run it again", part.Name, suite.Shard, suite.Shards)
		}
	}
	return nil
}

// isComplete reports whether the part holds a step for every check that it did not leave out after a failure.
func (p Part) isComplete() bool {
	suite := p.Suite
	switch {
	case p.NotRun > 0 && p.Status == Pass:
		return false
	case suite.Steps != nil:
		return len(p.Steps) == *suite.Steps
	}
	return len(p.Steps)+p.NotRun >= (suite.Checks-suite.Shard+suite.Shards-1)/suite.Shards
}

// checkEachOnce takes parts in the order of their shards.
func checkEachOnce(parts []Part) error {
	shards := parts[0].Suite.Shards
	var missing []string
	next := 0
	skipTo := func(shard int) {
		if shard == next+1 {
			missing = append(missing, fmt.Sprint(next))
		} else if shard > next {
			missing = append(missing, fmt.Sprintf("%d-%d", next, shard-1))
		}
		next = shard + 1
	}
	for i, part := range parts {
		if part.Suite.Shard < next {
			return fmt.Errorf("shard %d is doubled: %s and %s", part.Suite.Shard, parts[i-1].Name, part.Name)
		}
		skipTo(part.Suite.Shard)
	}
	if skipTo(shards); missing != nil {
		return fmt.Errorf("missing shard %s of %d (counted from 0)", strings.Join(missing, ","), shards)
	}
	return nil
}
