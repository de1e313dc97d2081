// Command sanitizer times checked mode beside NVIDIA's compute-sanitizer, on the same kernels in one run.
// On another device, or without that tool, it times only checked mode.
package main

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
)

//go:embed baseline/kernels.cu
var kernelSource string

// elements is the length of each buffer.
const elements = 1 << 22

// tensorKernel is compiled only by NVRTC.
const tensorKernel = "tensor"

// work is a launch of a kernel.
type work struct {
	kernel             string
	blocks, threads, n int
	shared             bool // whether it uses shared memory, in which alone races are looked for
}

var works = []work{
	{"saxpy", elements / 256, 256, elements, false},
	{"stencil", elements / 256, 256, 2048, false},
	{"gather", elements / 256, 256, elements, false},
	{"sparse", elements / 8 / 256, 256, elements / 8, false},
	{"convolve", elements / 256, 256, elements, false},
	{"softmax", 4096, 32, 1024, false},
	{"transpose", 64 * 64, 256, 2048, true},
	{"reduce", elements / 256, 256, elements, true},
	{"scan", elements / 256, 256, elements, true},
	{"histogram", 1024, 256, elements, true},
	{"matmul", 32 * 32, 256, 512, true},
	{tensorKernel, 16 * 16, 512, 1024, true},
}

func main() {
	host.Main()
	only := flag.String("only", "", "the kernels to time, with commas between")
	flag.Parse()
	works = slices.DeleteFunc(works, func(w work) bool { return *only != "" && !slices.Contains(strings.Split(*only, ","), w.kernel) })
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	auto, err := openRig(ctx, hip.SanitizeAuto)
	if err != nil {
		return err
	}
	defer auto.dev.Close()
	info := auto.dev.Info()
	fmt.Printf("%s (%s, %s)\n\n", info.Name, info.Backend, info.Arch)
	if auto.dev.Sanitize() == hip.SanitizeOff {
		fmt.Println("Kernels do not check themselves on this device.")
		return nil
	}
	if info.Backend != hip.NVIDIA {
		works = slices.DeleteFunc(works, func(w work) bool { return w.kernel == tensorKernel })
	}
	if err := auto.printBadLaunches(ctx); err != nil {
		return err
	}
	rows := make([]row, len(works))
	if err := auto.measureDefault(ctx, rows); err != nil {
		return err
	}
	if info.Backend == hip.NVIDIA {
		if err := measureAll(ctx, rows); err != nil {
			return err
		}
		if err := measureSanitizer(ctx, auto.code.Image, rows); err != nil {
			fmt.Printf("compute-sanitizer was not timed: %v\n\n", err)
		}
	}
	if err := printRows(rows); err != nil {
		return err
	}
	return printProgram(ctx)
}
