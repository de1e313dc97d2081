package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/hiploader/hiploader/host/report"
)

type mergeCommand struct {
	Shards []string `arg:"" name:"report" help:"The JSON report of each shard."`
	reportFlags
}

func (*mergeCommand) Help() string {
	return `It fails if a shard is missing, doubled, unfinished or from another suite. Otherwise it exits as one whole run would have.

Examples:

	loader merge shard-*.json --junit results.xml`
}

func (c *mergeCommand) Run(a *app) error {
	// In `merge dir/*.json --report dir/all.json`, the pattern also matches the last merge's result.
	if shards := slices.DeleteFunc(slices.Clone(c.Shards), func(path string) bool {
		return refuseOverwrite(c.paths(), []string{path}) != nil && !holdsShard(path)
	}); len(shards) > 0 {
		c.Shards = shards
	}
	if err := refuseOverwrite(c.paths(), c.Shards); err != nil {
		return err
	}
	// In `--report shard-*.json`, the shell makes the first shard the flag's value.
	if i := slices.IndexFunc(c.paths(), holdsShard); i >= 0 {
		return fmt.Errorf("the output %s is the report of a shard; choose another path", c.paths()[i])
	}
	out, err := c.open(a, nil)
	if err != nil {
		return err
	}
	merged, err := mergeFiles(c.Shards)
	if err != nil {
		merged = report.New()
		merged.SetError(err)
	}
	if out.console != nil {
		out.console.hidePasses = !c.Verbose
	}
	for i := range merged.Steps {
		if err := out.step(&merged.Steps[i]); err != nil {
			return err
		}
	}
	return out.finish(merged)
}

func mergeFiles(paths []string) (*report.Report, error) {
	var parts []report.Part
	var budget report.Budget
	for _, path := range paths {
		part, err := readReport(path)
		if err != nil {
			return nil, err
		}
		for i := range part.Steps {
			budget.Charge(&part.Steps[i])
		}
		parts = append(parts, report.Part{Name: path, Report: part})
	}
	return report.Merge(parts)
}

func holdsShard(path string) bool {
	if _, isFile := identify(path); !isFile {
		return false
	}
	old, err := readReport(path)
	return err == nil && old.Suite != nil && old.Suite.Shards > 1
}

func readReport(path string) (*report.Report, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r, err := report.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}
