package main

import (
	"fmt"
	"os"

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
	if err := refuseOverwrite(c.paths(), c.Shards); err != nil {
		return err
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
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		part, err := report.Read(file)
		file.Close()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for i := range part.Steps {
			budget.Charge(&part.Steps[i])
		}
		parts = append(parts, report.Part{Name: path, Report: part})
	}
	return report.Merge(parts)
}
