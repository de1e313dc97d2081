package host

import (
	"context"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine"
	"github.com/hiploader/hiploader/internal/engine/manifest"
	"github.com/hiploader/hiploader/internal/engine/suite"
)

// Check holds the keys of a [[check]] in a plugin.toml: a launch, a call or a program, with any
// reference, sweep and timing. A value is a string, a number, a bool, or a slice or map of those.
type Check map[string]any

// RunChecks runs the checks as `loader run` does those of one plugin.toml, so one can name another as its
// reference. Paths are relative to the working folder. An error says that a check is malformed, and that none was run.
func RunChecks(ctx context.Context, config Config, checks ...Check) (*report.Report, error) {
	tables := make([]map[string]any, len(checks))
	for i, check := range checks {
		tables[i] = check
	}
	parsed, err := manifest.Checks(tables...)
	if err != nil {
		return nil, err
	}
	plan, err := suite.NewPlan(parsed, nil, suite.Shard{})
	if err != nil {
		return nil, err
	}
	return plan.Run(ctx, suite.Options{Options: engine.Options{Config: engine.Config(config)}}), nil
}
