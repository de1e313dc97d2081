// Package suite runs a fixed set of checks as one job: it filters them, picks
// this machine's shard, gives them to an engine, and gathers their steps into a report.
package suite

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine"
)

// Plan is the checks that one run is to make.
type Plan struct {
	Checks []engine.Check

	filter *regexp.Regexp
	suite  report.Suite
}

var errNoChecks = errors.New("there are no checks to run")

// NewPlan keeps the checks whose name, or "plugin/name", matches filter (nil
// matches all), and of those the ones that fall to shard. Having no checks is an
// error, but a shard may be empty.
func NewPlan(checks []engine.Check, filter *regexp.Regexp, shard Shard) (*Plan, error) {
	if len(checks) == 0 {
		return nil, errNoChecks
	}
	if shard == (Shard{}) {
		shard.Count = 1
	}
	if err := shard.validate(); err != nil {
		return nil, err
	}
	p := &Plan{filter: filter}
	checks = slices.DeleteFunc(slices.Clone(checks), func(c engine.Check) bool { return !p.mayMatch(&c) })
	if len(checks) == 0 {
		return nil, p.nothingRan()
	}

	// Checks are sorted before they are dealt, since the order of a shell's * depends on the locale.
	order := make([]int, len(checks))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int {
		a, b := &checks[i], &checks[j]
		return cmp.Or(cmp.Compare(a.Plugin, b.Plugin), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Definition, b.Definition))
	})
	id := sha256.New()
	if filter != nil {
		fmt.Fprintf(id, "%q\n", filter)
	}
	var mine []int
	for rank, i := range order {
		fmt.Fprintf(id, "%q %q %q\n", checks[i].Plugin, checks[i].Name, checks[i].Definition)
		if rank%shard.Count == shard.Index {
			mine = append(mine, i)
		}
	}
	slices.Sort(mine)
	for _, i := range mine {
		check := checks[i]
		if provider, ok := check.Code.(engine.Provider); ok {
			provider.Want = func(name string) bool { return p.matches(check.Plugin, name) }
			check.Code = provider
		}
		p.Checks = append(p.Checks, check)
	}
	p.suite = report.Suite{ID: fmt.Sprintf("%.16x", id.Sum(nil)), Checks: len(checks), Shard: shard.Index, Shards: shard.Count}
	return p, nil
}

// mayMatch keeps a provider, whose checks are known only once it runs.
func (p *Plan) mayMatch(c *engine.Check) bool {
	switch c.Code.(type) {
	case engine.Provider, engine.Broken:
		return true
	}
	return p.matches(c.Plugin, c.Name)
}

func (p *Plan) matches(plugin, name string) bool {
	return p.filter == nil || p.filter.MatchString(name) || p.filter.MatchString(report.FullName(plugin, name))
}

func (p *Plan) nothingRan() error {
	if p.filter == nil {
		return errNoChecks
	}
	return fmt.Errorf("the filter `%s` matches no check", p.filter)
}
