// Command cpu times the isolated CPU device beside PoCL, and checks that their results agree.
package main

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"text/tabwriter"
	"time"

	"github.com/hiploader/hiploader/bench/internal/timing"
	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
)

//go:embed kernels.hip
var kernels string

var runs = flag.Int("runs", 21, "launches of each kernel, of which the median counts")

const elements = 1 << 22 // in each buffer

// workload is a kernel that takes an output, some inputs, and n.
type workload struct {
	kernel      string
	buffers     int
	grid, block hip.Dim3
	n           any
}

func dim(x, y uint32) hip.Dim3 { return hip.Dim3{X: x, Y: y, Z: 1} }

var workloads = []workload{
	{"vector_add", 3, dim(512, 1), dim(256, 1), uint64(1_000_000)},
	{"saxpy", 3, dim(16384, 1), dim(256, 1), int32(elements)},
	{"stencil", 2, dim(128, 128), dim(16, 16), int32(2048)},
	{"reduce", 2, dim(16384, 1), dim(256, 1), int32(elements)},
	{"matmul", 3, dim(32, 32), dim(16, 16), int32(512)},
	{"transpose", 2, dim(64, 64), dim(32, 8), int32(2048)},
	{"histogram", 2, dim(1024, 1), dim(256, 1), int32(elements)},
	{"scan", 2, dim(16384, 1), dim(256, 1), int32(elements)},
	{"nbody", 2, dim(32, 1), dim(128, 1), int32(4096)},
	{"convolution", 3, dim(64, 256), dim(32, 8), int32(2048)},
	{"empty", 1, dim(1, 1), dim(1, 1), int32(0)}, // last, and not in the mean
}

type measurement struct {
	time     time.Duration
	checksum float64
}

func main() {
	host.Main()
	flag.Parse()
	if err := compare(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func compare(ctx context.Context) error {
	dev, err := host.Open(ctx, host.Config{Backend: driver.CPU})
	if err != nil {
		return err
	}
	defer dev.Close()
	ours, err := onDevice(ctx, dev, kernels, workloads)
	if err != nil {
		return err
	}
	theirs, err := onPoCL(ctx)
	if err != nil {
		log.Printf("PoCL is left out (on Debian: apt install pocl-opencl-icd ocl-icd-opencl-dev): %v", err)
	}

	fmt.Printf("%s, %d cores; medians of %d launches with a wait\n", dev.Info().Name, dev.Info().Multiprocessors, *runs)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "kernel\tours ms\tPoCL ms\tours/PoCL\t")
	logSum := 0.0
	for i, w := range workloads {
		if theirs == nil {
			fmt.Fprintf(table, "%s\t%.4f\t\t\t\n", w.kernel, milliseconds(ours[i].time))
			continue
		}
		if got, want := ours[i].checksum, theirs[i].checksum; !(math.Abs(got-want) <= 1e-6*math.Abs(want)) {
			return fmt.Errorf("%s: our checksum is %v, but PoCL's is %v", w.kernel, got, want)
		}
		ratio := float64(ours[i].time) / float64(theirs[i].time)
		if i < len(workloads)-1 {
			logSum += math.Log(ratio)
		}
		fmt.Fprintf(table, "%s\t%.4f\t%.4f\t%.2f\t\n", w.kernel, milliseconds(ours[i].time), milliseconds(theirs[i].time), ratio)
	}
	if theirs != nil {
		fmt.Fprintf(table, "geometric mean, without empty\t\t\t%.2f\t\n", math.Exp(logSum/float64(len(workloads)-1)))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if err := timeShuffles(ctx, dev); err != nil {
		return err
	}
	return timeCompiles(ctx, dev)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func onDevice(ctx context.Context, dev *hip.Device, source string, workloads []workload) (results []measurement, err error) {
	code, err := dev.Compile(ctx, hip.Program{Source: source})
	if err != nil {
		return nil, err
	}
	module, err := dev.Load(ctx, code)
	if err != nil {
		return nil, err
	}
	values := make([]float32, elements)
	for i := range values {
		values[i] = float32(i*7919%1009) / 1009
	}
	var buffers [3]*hip.Buffer[float32]
	for i := range buffers {
		if buffers[i], err = hip.Upload(ctx, dev, values); err != nil {
			return nil, err
		}
	}
	for _, w := range workloads {
		result, err := w.measure(ctx, dev, module, buffers[:w.buffers])
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

func (w workload) measure(ctx context.Context, dev *hip.Device, module *hip.Module, buffers []*hip.Buffer[float32]) (m measurement, err error) {
	kernel, err := module.Kernel(w.kernel)
	if err != nil {
		return m, err
	}
	var args []any
	for _, buffer := range buffers {
		args = append(args, buffer)
	}
	args = append(args, w.n)
	if err := buffers[0].Fill(0); err != nil {
		return m, err
	}
	launches := *runs
	if w.kernel == "empty" {
		launches *= 100 // so that they outlast the device's waking up
	}
	m.time, err = timing.Repeat(launches, func() error {
		if err := kernel.Launch(hip.Shape{Grid: w.grid, Block: w.block}, args...); err != nil {
			return err
		}
		return dev.Wait(ctx)
	})
	if err != nil {
		return m, err
	}
	out, err := buffers[0].Download(ctx)
	for i, value := range out {
		m.checksum += float64(value) * float64(i%251+1)
	}
	return m, err
}
