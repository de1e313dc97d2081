// Package timing takes the medians that the benchmarks report.
package timing

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Repeat runs work that many times, and at least once, and returns the median time.
func Repeat(runs int, work func() error) (time.Duration, error) {
	times := make([]time.Duration, max(runs, 1))
	for i := range times {
		start := time.Now()
		if err := work(); err != nil {
			return 0, err
		}
		times[i] = time.Since(start)
	}
	return Median(times), nil
}

// Median is the middle value, or the higher of the middle two.
func Median[T cmp.Ordered](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// Spell gives a time to three digits, or "-" for one that was not taken.
func Spell(d time.Duration) string {
	unit, name := time.Second, "s"
	switch {
	case d == 0:
		return "-"
	case d < 999_500:
		unit, name = time.Microsecond, "us"
	case d < 999_500_000:
		unit, name = time.Millisecond, "ms"
	}
	return fmt.Sprintf("%.3g %s", float64(d)/float64(unit), name)
}
