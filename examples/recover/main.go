// Command recover lets a kernel write past its buffer, and then goes on with the
// same device.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
)

const source = `extern "C" __global__ void count(int* x) { x[threadIdx.x] = threadIdx.x; }`

func main() {
	host.Main()
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	dev, err := host.Open(ctx, host.Config{Checked: true})
	if err != nil {
		return err
	}
	defer dev.Close()

	code, err := dev.Compile(ctx, hip.Program{Source: source})
	if err != nil {
		return err
	}
	module, err := dev.Load(ctx, code)
	if err != nil {
		return err
	}
	count, err := module.Kernel("count")
	if err != nil {
		return err
	}

	for _, threads := range []int{5, 4} {
		got, err := countFour(ctx, dev, count, threads)
		var fault *hip.Fault
		switch {
		case errors.As(err, &fault):
			fmt.Println(threads, "threads:", fault.Kind)
		case err != nil:
			return err
		default:
			fmt.Println(threads, "threads:", got)
		}
	}
	return nil
}

// countFour allocates anew each time: a fault keeps kernels valid, but loses buffers.
func countFour(ctx context.Context, dev *hip.Device, count *hip.Kernel, threads int) ([]int32, error) {
	x, err := hip.Alloc[int32](ctx, dev, 4)
	if err != nil {
		return nil, err
	}
	defer x.Free()
	if err := count.Launch(hip.Over(threads, threads), x); err != nil {
		return nil, err
	}
	return x.Download(ctx)
}
