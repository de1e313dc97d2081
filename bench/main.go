// Command bench times the isolated device beside its baselines, in one run.
//
// On an NVIDIA GPU the baseline is C++ on CUDA's driver API, which needs nvcc,
// and CuPy is timed where it is installed. On any other device the baseline is
// this project's own driver in process.
package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/alecthomas/kong"

	"github.com/hiploader/hiploader/bench/internal/timing"
	"github.com/hiploader/hiploader/host"
)

type options struct {
	Rounds int    `default:"3" help:"How many times each side runs all its rows, in turn."`
	Loader string `type:"existingfile" help:"Also time this loader binary's start-up."`
	Only   string `enum:"all,rows,costs" default:"all" help:"Run only the rows that have a baseline, or only the other costs."`
}

func main() {
	host.Main()
	var o options
	cli := kong.Parse(&o)
	cli.FatalIfErrorf(run(context.Background(), o))
}

func run(ctx context.Context, o options) error {
	// The spare would be starting, on the same GPU, during the first rows.
	ours, err := isolatedRig(ctx, host.Config{NoSpare: true})
	if err != nil {
		return err
	}
	defer ours.dev.Close()
	info := ours.dev.Info()
	fmt.Printf("%s (%s, %s), isolated, with argument checks and the sandbox\n\n", info.Name, info.Backend, info.Arch)

	work, err := os.MkdirTemp("", "hiploader-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	base, err := newBaseline(ctx, work, ours)
	if err != nil {
		return err
	}

	if o.Only != "costs" {
		if err := compare(ctx, o, ours, base); err != nil {
			return err
		}
	}
	if o.Only == "rows" {
		return nil
	}
	if err := printCosts(ctx, ours, base, o.Loader); err != nil {
		return err
	}
	return printOtherCalls(ctx, ours)
}

func compare(ctx context.Context, o options, ours *rig, base *baseline) error {
	times := results{}
	for range o.Rounds {
		if err := base.measure(ctx, times); err != nil {
			return err
		}
		if err := ours.measure(ctx, times, sideOurs); err != nil {
			return err
		}
	}
	if err := base.measurePeers(ctx, times); err != nil {
		return err
	}
	if err := printTable(os.Stdout, times, base.name); err != nil || base.program == "" {
		return err
	}
	return recordRatios(times)
}

// medianTime runs work once to warm up, and returns the median of that many more runs, in microseconds.
func medianTime(runs int, work func() error) (float64, error) {
	if err := work(); err != nil {
		return 0, err
	}
	median, err := timing.Repeat(runs, work)
	return microseconds(median), err
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

func duration(microseconds float64) time.Duration {
	return time.Duration(microseconds * float64(time.Microsecond))
}
