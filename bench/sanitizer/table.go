package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"text/tabwriter"
	"time"

	"github.com/hiploader/hiploader/bench/internal/ratio"
	"github.com/hiploader/hiploader/bench/internal/timing"
)

// row is what was measured of one work. What was not is zero.
type row struct {
	plain, bounds, races times
	// first is the first launch and wait under the default level.
	first, memcheck, racecheck time.Duration
}

// mean is the geometric mean of each column.
func mean(rows []row) row {
	of := func(column func(row) time.Duration) time.Duration {
		sum := 0.0
		for _, r := range rows {
			sum += math.Log(float64(column(r)))
		}
		return time.Duration(math.Exp(sum / float64(len(rows))))
	}
	both := func(column func(row) times) times {
		return times{of(func(r row) time.Duration { return column(r).kernel }), of(func(r row) time.Duration { return column(r).wall })}
	}
	return row{
		both(func(r row) times { return r.plain }), both(func(r row) times { return r.bounds }), both(func(r row) times { return r.races }),
		of(func(r row) time.Duration { return r.first }), of(func(r row) time.Duration { return r.memcheck }), of(func(r row) time.Duration { return r.racecheck }),
	}
}

func quotient(a, b time.Duration) string {
	if a == 0 || b == 0 {
		return "-"
	}
	return fmt.Sprintf("%.4gx", math.Round(100*float64(a)/float64(b))/100)
}

func printRows(rows []row) error {
	fmt.Println("\nThe first three columns are between events on the device. The rest are a launch and a wait.")
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Kernel\tPlain\tBounds\tCost\tPlain\tBounds\tmemcheck\tSpeed-up\tAll races\tracecheck\tSpeed-up\tFirst, by default")
	printRow := func(name string, r row) {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", name, timing.Spell(r.plain.kernel), timing.Spell(r.bounds.kernel), quotient(r.bounds.kernel, r.plain.kernel),
			timing.Spell(r.plain.wall), timing.Spell(r.bounds.wall), timing.Spell(r.memcheck), quotient(r.memcheck, r.bounds.wall),
			timing.Spell(r.races.wall), timing.Spell(r.racecheck), quotient(r.racecheck, r.races.wall), timing.Spell(r.first))
	}
	var withShared []row
	for i, r := range rows {
		if printRow(works[i].kernel, r); works[i].shared {
			withShared = append(withShared, r)
		}
	}
	all := mean(rows)
	printRow("Geometric mean", all)
	if len(withShared) > 0 {
		printRow("Those with shared memory", mean(withShared))
	}
	if err := table.Flush(); err != nil || all.memcheck == 0 || all.racecheck == 0 {
		return err
	}
	over := fmt.Sprintf(" (mean of %d kernels)", len(rows))
	return errors.Join(
		ratio.Ratio{Job: ratio.Checking, Work: "Bounds, beside memcheck" + over, Ours: all.bounds.wall, Baseline: all.memcheck, Target: 20}.Record(),
		ratio.Ratio{Job: ratio.Checking, Work: "Races, beside racecheck" + over, Ours: all.races.wall, Baseline: all.racecheck, Target: 100}.Record())
}
