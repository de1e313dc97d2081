// Package ratio carries the benchmarks' headline figures to the chart, through a file of JSON lines.
package ratio

import (
	"encoding/json"
	"errors"
	"os"
	"time"
)

// Job is a kind of work, with the alternative that it is timed beside.
type Job string

// The chart's sections.
const (
	Checking  Job = "Checking kernels for bugs, beside compute-sanitizer"
	Judging   Job = "Judging new kernels, beside a pool of CuPy workers"
	Launching Job = "Launching and copying in isolation, beside in-process C++"
)

// Ratio is one piece of work, timed on both sides in one run.
type Ratio struct {
	Job            Job
	Work           string
	Ours, Baseline time.Duration
	Target         float64 // the least Speedup that is aimed for
}

// Speedup is the baseline's time as a multiple of ours.
func (r Ratio) Speedup() float64 { return float64(r.Baseline) / float64(r.Ours) }

// Record appends r to the file that BENCH_RATIOS names, if that is set.
func (r Ratio) Record() error {
	path := os.Getenv("BENCH_RATIOS")
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(r), file.Close())
}
