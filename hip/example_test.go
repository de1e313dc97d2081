package hip_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hiploader/hiploader/hip"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example_streams() {
	ctx := context.Background()
	dev, err := hip.Open(ctx, hip.Config{})
	check(err)
	defer dev.Close()
	code, err := dev.Compile(ctx, hip.Program{Source: `
		__constant__ int step;
		__global__ void ramp(int* x) { x[threadIdx.x] = threadIdx.x * step; }`})
	check(err)
	module, err := dev.Load(ctx, code)
	check(err)
	ramp, err := module.Kernel("ramp")
	check(err)

	step, err := hip.Global[int32](module, "step")
	check(err)
	check(step.Upload(ctx, []int32{10}))

	x, err := hip.Alloc[int32](ctx, dev, 4)
	check(err)
	pinned, err := hip.AllocHost[int32](ctx, dev, 4)
	check(err)
	defer pinned.Free(ctx)

	stream, err := dev.NewStream()
	check(err)
	check(ramp.Launch(hip.Over(4, 4).On(stream), x))
	check(x.On(stream).DownloadTo(ctx, pinned.Data))
	fmt.Println(pinned.Data)

	fmt.Println(ramp.Launch(hip.Over(4, 4), 2.5))
	// Output:
	// [0 10 20 30]
	// ramp: argument 1: expected int*, given float64 (8 bytes)
}
