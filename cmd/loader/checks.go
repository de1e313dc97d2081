package main

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/internal/engine"
	"github.com/hiploader/hiploader/internal/engine/suite"
)

// engineFlags say how every check is run.
type engineFlags struct {
	deviceFlags
	compilerFlags
	sandboxFlags
	Sanitize driver.Sanitize `group:"Device" help:"Checks inside kernels: ${enum}. Auto may look for races in only some blocks." enum:"auto,all,off" default:"auto" placeholder:"LEVEL"`
	Timeout  limit           `group:"Limits" help:"Time limit of each step. Queueing and compiling do not count." default:"60s"`
	limitFlags
	Runs positive `help:"Run each check N times. It passes only if every run does." placeholder:"N"`

	Jobs uint16 `group:"Many checks" short:"j" help:"Checks at once. By default it suits the cores and GPUs." placeholder:"N"`
}

// checkFlags are those of the commands that run a fixed set of checks, and report on it.
type checkFlags struct {
	engineFlags
	reportFlags

	Filter   string `group:"Many checks" help:"Run only the checks whose name, or plugin/name, matches." placeholder:"REGEXP"`
	FailFast bool   `group:"Many checks" help:"Stop at the first step that does not pass."`
	Shard    string `group:"Many checks" help:"Run part I of N, from 0. With auto, Slurm or Kubernetes says which." placeholder:"I/N|auto"`
}

// run makes the checks and reports on them. The inputs are files that were read to find them.
func (f *checkFlags) run(a *app, checks []engine.Check, inputs []string) error {
	plan, err := f.plan(engine.ListTests(a.ctx, f.engineOptions(a), checks))
	if err != nil {
		return err
	}
	if err := refuseLoss(checks, inputs, f.paths()); err != nil {
		return err
	}
	out, err := f.open(a, plan.Checks)
	if err != nil {
		return err
	}
	return out.finish(plan.Run(a.ctx, suite.Options{
		Options:  f.engineOptions(a),
		FailFast: f.FailFast, OnStep: out.step, OnCheck: out.checkDone,
	}))
}

// refuseLoss fails if the arrays that the checks save, or the other outputs, would replace a file that must be kept.
func refuseLoss(checks []engine.Check, inputs, outputs []string) error {
	var saved []string
	for _, check := range checks {
		in, out := check.Files()
		inputs, saved = append(inputs, in...), append(saved, out...)
	}
	return cmp.Or(refuseOverwrite(append(outputs, saved...), inputs), arrayContents().refuseLoss(saved...))
}

func (f *checkFlags) plan(checks []engine.Check) (_ *suite.Plan, err error) {
	var filter *regexp.Regexp
	if f.Filter != "" {
		if filter, err = regexp.Compile(f.Filter); err != nil {
			return nil, fmt.Errorf("--filter takes a regular expression: %w", err)
		}
	}
	var shard suite.Shard
	if f.Shard != "" {
		if shard, err = suite.ParseShard(f.Shard, os.Getenv); err != nil {
			return nil, fmt.Errorf("--shard: %w", err)
		}
	}
	return suite.NewPlan(checks, filter, shard)
}

func (f *engineFlags) engineOptions(a *app) engine.Options {
	return engine.Options{Config: engine.Config(f.config(a)), AllDevices: f.Device == nil, Jobs: int(f.Jobs), CompilerOptions: f.options()}
}

func (f *engineFlags) config(a *app) host.Config {
	config := hostConfig(a, f.deviceFlags, f.sandboxFlags, f.limitFlags)
	config.Runs = int(f.Runs)
	config.Checked, config.Sanitize = true, f.Sanitize
	config.Timeout, config.CompileTimeout = time.Duration(f.Timeout), time.Duration(f.CompileTimeout)
	return config
}
