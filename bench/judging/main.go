// Command judging times how fast new kernels are compiled, run and compared with NumPy's result:
// by `loader run` with its defaults, and by a pool of Python workers. It verifies every verdict.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/hiploader/hiploader/bench/internal/ratio"
)

var (
	loader      = flag.String("loader", "bin/loader", "the binary to time")
	only        = flag.String("run", "", "run only the suites that match this regular expression")
	size        = flag.Int("n", 1000, "kernels in each suite; host functions are a twentieth as many")
	workers     = flag.String("workers", "4,8,16", "the sizes of pool to try, of which the best counts")
	nvccWorkers = flag.String("nvcc-workers", "16,24", "the same for host functions, whose pool must keep every core busy with nvcc")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	chosen, err := regexp.Compile(*only)
	if err != nil {
		log.Fatal(err)
	}
	if err := poolCanRun(); err != nil {
		log.Printf("judging: skipped, since the pool needs CuPy and an NVIDIA GPU: %v", err)
		return
	}
	table := tabwriter.NewWriter(os.Stdout, 22, 0, 2, ' ', 0)
	fmt.Fprintln(table, "suite\tcandidates\tpool\tours\tratio\ttarget")
	for _, s := range suites {
		if !chosen.MatchString(s.name) {
			continue
		}
		row, err := s.measure()
		if err != nil {
			log.Fatalf("%s: %v", s.name, err)
		}
		fmt.Fprintln(table, row)
		table.Flush()
	}
}

func (s suite) measure() (row string, err error) {
	dir, err := os.MkdirTemp("", "judging")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	want, err := s.write(dir)
	if err != nil {
		return "", err
	}
	ours, err := timeVerdicts(dir, want, s.runLoader)
	if err != nil {
		return "", fmt.Errorf("loader: %w", err)
	}
	log.Printf("%s: ours took %.2f s", s.name, ours.Seconds())
	var best time.Duration
	var bestCount string
	counts := *workers
	if s.functions {
		counts = *nvccWorkers
	}
	for count := range strings.SplitSeq(counts, ",") {
		if count == "" {
			continue
		}
		took, err := timeVerdicts(dir, want, s.runPool(count))
		if err != nil {
			return "", fmt.Errorf("%s workers: %w", count, err)
		}
		log.Printf("%s: %s workers took %.2f s", s.name, count, took.Seconds())
		if best == 0 || took < best {
			best, bestCount = took, count
		}
	}
	r := ratio.Ratio{Job: ratio.Judging, Work: fmt.Sprintf("%d candidates: %s", len(want), s.name), Ours: ours, Baseline: best, Target: s.target}
	row = fmt.Sprintf("%s\t%d\t%.2f s (%s workers)\t%.2f s\t%.2fx\t%gx", s.name, len(want), best.Seconds(), bestCount, ours.Seconds(), r.Speedup(), s.target)
	if best == 0 { // no pool ran
		return row, nil
	}
	return row, r.Record()
}
