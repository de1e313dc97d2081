package main

import (
	"fmt"
	"io"
	"text/tabwriter"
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

func spell(microseconds float64) string {
	switch {
	case microseconds == 0:
		return "-"
	case microseconds < 999.5:
		return fmt.Sprintf("%.3g us", microseconds)
	}
	return fmt.Sprintf("%.3g ms", microseconds/1000)
}
