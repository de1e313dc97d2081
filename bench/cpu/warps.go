package main

import (
	"context"
	_ "embed"
	"fmt"
	"math"
	"os"
	"text/tabwriter"

	"github.com/hiploader/hiploader/hip"
)

//go:embed warps.hip
var warpKernels string

// reductions each have a kernel that uses shuffles, and one that uses barriers alone. Each reads 1 Mi floats.
var reductions = []workload{
	{"reduce", 2, dim(4096, 1), dim(256, 1), int32(1 << 20)},
	{"softmax", 2, dim(1024, 1), dim(256, 1), int32(1024)},
	{"layernorm", 2, dim(1024, 1), dim(256, 1), int32(1024)},
}

// timeShuffles also checks that the two ways agree.
func timeShuffles(ctx context.Context, dev *hip.Device) error {
	var both []workload
	for _, w := range reductions {
		shuffles, barriers := w, w
		shuffles.kernel, barriers.kernel = w.kernel+"_shuffles", w.kernel+"_barriers"
		both = append(both, shuffles, barriers)
	}
	results, err := onDevice(ctx, dev, warpKernels, both)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "kernel\tshuffles ms\tbarriers ms\tshuffles/barriers\t")
	for i, w := range reductions {
		shuffles, barriers := results[2*i], results[2*i+1]
		if !(math.Abs(shuffles.checksum-barriers.checksum) <= 1e-5*math.Abs(barriers.checksum)) {
			return fmt.Errorf("%s: the checksum is %v with shuffles, but %v with barriers", w.kernel, shuffles.checksum, barriers.checksum)
		}
		fmt.Fprintf(table, "%s\t%.4f\t%.4f\t%.1f\t\n", w.kernel, milliseconds(shuffles.time), milliseconds(barriers.time), float64(shuffles.time)/float64(barriers.time))
	}
	return table.Flush()
}
