package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/hiploader/hiploader/bench/internal/ratio"
	"github.com/hiploader/hiploader/bench/internal/timing"
)

func printTable(out io.Writer, times results, baseline string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Work\t%s\tOurs\tRatio\tTarget\tTuned C++\tCuPy\n", baseline)
	for _, row := range rows {
		fmt.Fprintf(table, "%s\t%s\t%s\t%.2fx\t%s\t%s\t%s\n", row.title,
			spell(times.of(sideNative, row.key)), spell(times.of(sideOurs, row.key)), times.ratio(row.key), verdict(times, row),
			spell(times.of(sideTuned, row.key)), spell(times.of(sideCuPy, row.key)))
	}
	fmt.Fprintln(table)
	return table.Flush()
}

// verdict compares with the target, which is set against C++ only.
func verdict(times results, r row) string {
	switch {
	case times.of(sideTuned, rows[0].key) == 0:
		return "-"
	case times.ratio(r.key) < r.target:
		return fmt.Sprintf("%.3gx MISSED", r.target)
	}
	return fmt.Sprintf("%.3gx", r.target)
}

func spell(microseconds float64) string { return timing.Spell(duration(microseconds)) }

// charted are the keys of the rows that the chart shows: the common jobs, good and bad.
var charted = strings.Fields("stream launch-wait upload-launch fill-launches own-event launches-read upload-256MiB download-256MiB upload-1MiB upload-64KiB vector-add")

func recordRatios(times results) (err error) {
	for _, row := range rows {
		if slices.Contains(charted, row.key) {
			err = errors.Join(err, ratio.Ratio{
				Job: ratio.Launching, Work: row.title, Target: row.target,
				Ours: duration(times.of(sideOurs, row.key)), Baseline: duration(times.of(sideNative, row.key)),
			}.Record())
		}
	}
	return err
}
