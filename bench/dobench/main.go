// Command dobench shows how far the times of --repeat can be trusted. It compares them with those of
// Triton's do_bench on the same kernels, where that is installed, and with each other on equivalent kernels.
package main

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
)

var (
	//go:embed kernels.cu
	kernels []byte
	//go:embed baseline.py
	baseline string

	repeat = flag.Int("repeat", 30, "timed runs of each kernel")
)

const (
	threads     = 256
	equivalents = 48
)

// row is a kernel, and the bytes in each of its two buffers.
type row struct {
	kernel string
	bytes  int
}

var rows = []row{{"nothing", 0}, {"copy", 4 << 10}, {"copy", 1 << 20}, {"copy", 4 << 20}, {"copy", 32 << 20}, {"copy", 256 << 20}, {"settle", 4 << 20}}

func (r row) String() string { return r.kernel + ", " + humanize.IBytes(uint64(r.bytes)) }

func (r row) check(source string) host.Check {
	check := host.Check{"name": r.String(), "source": source, "kernel": r.kernel, "grid": max(1, r.bytes/16/threads), "block": threads, "repeat": *repeat}
	if buffer := fmt.Sprint("f32:", r.bytes/4); r.bytes > 0 {
		check["args"] = []string{buffer + ",fill=2", buffer + ",want=2"}
	}
	return check
}

func main() {
	host.Main()
	log.SetFlags(0)
	flag.Parse()
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	work, err := os.MkdirTemp("", "hiploader-dobench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	source := filepath.Join(work, "kernels.cu")
	if err := os.WriteFile(source, kernels, 0o600); err != nil {
		return err
	}
	first, err := measure(ctx, rows[0].check(source))
	if err != nil {
		return err
	}
	if first.Device.Backend == hip.CPU {
		fmt.Println("The times of --repeat are compared only on a GPU.")
		return nil
	}
	if err := compareEquivalents(ctx, source); err != nil {
		return err
	}
	return compareWithTriton(ctx, source)
}

func measure(ctx context.Context, checks ...host.Check) (*report.Report, error) {
	r, err := host.RunChecks(ctx, host.Config{Checked: true}, checks...)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(r.Steps, func(s report.Step) bool { return s.Status != report.Pass }); i >= 0 {
		return nil, fmt.Errorf("%s: %s\n%s", r.Steps[i].Name, r.Steps[i].Message, r.Steps[i].Output)
	}
	return r, nil
}

func compareWithTriton(ctx context.Context, source string) error {
	const installed = "import importlib.util as u; assert all(map(u.find_spec, ['cupy', 'torch', 'triton']))"
	if exec.CommandContext(ctx, "python3", "-c", installed).Run() != nil {
		fmt.Println("Comparing with do_bench needs Python with Triton, PyTorch and CuPy.")
		return nil
	}
	var checks []host.Check
	args := []string{"-c", baseline, source}
	for _, row := range rows {
		checks, args = append(checks, row.check(source)), append(args, fmt.Sprintf("%s:%d", row.kernel, row.bytes))
	}
	ours, err := measure(ctx, checks...)
	if err != nil {
		return err
	}
	python := exec.CommandContext(ctx, "python3", args...)
	python.Stderr = os.Stderr
	printed, err := python.Output()
	medians := strings.Fields(string(printed))
	if err != nil || len(medians) != len(rows) {
		return fmt.Errorf("do_bench printed %q: %w", printed, err)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s\tdo_bench\tOurs\tp10 to p90\tTarget\n", ours.Device.Name)
	for i, step := range ours.Steps {
		theirs, err := strconv.ParseFloat(medians[i], 64)
		if err != nil {
			return err
		}
		t := step.KernelSeconds
		fmt.Fprintf(table, "%s\t%.2f us\t%.2f us\t%.2f to %.2f\t%s\n", step.Name, theirs*1e6, t.Median*1e6, t.P10*1e6, t.P90*1e6, verdict(t.Median, theirs, 1e-6))
	}
	return table.Flush()
}

func compareEquivalents(ctx context.Context, source string) error {
	check, copies := row{"copy", 4 << 20}.check(source), make([]int, equivalents)
	for i := range copies {
		copies[i] = i
	}
	check["sweep"] = map[string][]int{"COPY": copies}
	r, err := measure(ctx, check)
	if err != nil {
		return err
	}
	places := r.Rankings()[0].Places
	fastest, slowest := places[0].KernelSeconds.Median, places[len(places)-1].KernelSeconds.Median
	fmt.Printf("%d equivalent kernels: %.2f to %.2f us; target %s\n", len(places), fastest*1e6, slowest*1e6, verdict(slowest, fastest, 0.5e-6))
	return nil
}

func verdict(got, want, slack float64) string {
	target := fmt.Sprintf("5%% or %g us", slack*1e6)
	if math.Abs(got-want) > max(0.05*want, slack) {
		return target + " MISSED"
	}
	return target
}
