// Command checks times `loader run` on large suites with a warm cache, beside
// one loader command for each check. It verifies every verdict.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"text/tabwriter"
)

var (
	loader = flag.String("loader", "bin/loader", "the binary to time")
	only   = flag.String("run", "", "run only the suites that match this regular expression")
	size   = flag.Int("n", 1000, "checks in each suite")
)

func main() {
	log.SetFlags(0)
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: checks [flags] [-- flags for loader run]")
		flag.PrintDefaults()
	}
	flag.Parse()
	chosen, err := regexp.Compile(*only)
	if err != nil {
		log.Fatal(err)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "suite\tdevice\tchecks\ta second\tone command each\tratio\tprocesses\thost MiB\ttarget")
	for _, s := range suites {
		if !chosen.MatchString(s.name) {
			continue
		}
		whole, single, err := s.measure()
		if err != nil {
			table.Flush()
			log.Fatalf("%s: %v", s.name, err)
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%.0f\t%.1f\t%.1fx\t%d\t%d\t%s\n", s.name, whole.device, *size,
			whole.rate, single.rate, whole.rate/single.rate, whole.processes, whole.peakKiB>>10, s.target)
	}
	table.Flush()
}
