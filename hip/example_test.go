package hip_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/hiploader/hiploader/hip"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// compile returns a kernel of source, on a new device.
func compile(source, name string) (*hip.Device, *hip.Kernel) {
	ctx := context.Background()
	dev, err := hip.Open(ctx, hip.Config{})
	check(err)
	code, err := dev.Compile(ctx, hip.Program{Source: source, Names: []string{name}})
	check(err)
	module, err := dev.Load(ctx, code)
	check(err)
	kernel, err := module.Kernel(name)
	check(err)
	return dev, kernel
}

const scaleSource = `
	template <class T> __global__ void scale(T* x, T by, int n) {
		int i = blockIdx.x * blockDim.x + threadIdx.x;
		if (i < n) x[i] *= by;
	}`

// Compile a kernel, run it on a slice, and read the result.
func Example() {
	ctx := context.Background()
	dev, err := hip.Open(ctx, hip.Config{})
	check(err)
	defer dev.Close()

	code, err := dev.Compile(ctx, hip.Program{Source: scaleSource, Names: []string{"scale<float>"}})
	check(err)
	module, err := dev.Load(ctx, code)
	check(err)
	scale, err := module.Kernel("scale<float>")
	check(err)

	x, err := hip.Upload(ctx, dev, []float32{1, 2, 3})
	check(err)
	check(scale.Launch(hip.Over(x.Len(), 256), x, float32(2), int32(x.Len())))
	result, err := x.Download(ctx)
	check(err)
	fmt.Println(result)
	// Output: [2 4 6]
}

// Launch checks its arguments against the kernel's parameters, and queues nothing if they differ.
func ExampleKernel_Launch() {
	dev, scale := compile(scaleSource, "scale<float>")
	defer dev.Close()
	integers, err := hip.Alloc[int32](context.Background(), dev, 3)
	check(err)

	fmt.Println(scale.Launch(hip.Over(3, 256), integers, float32(2), int32(3)))
	fmt.Println(scale.Launch(hip.Over(3, 256), nil, 2.0, int32(3)))
	// Output:
	// scale<float>: argument 1: expected float*, given a buffer of int32; convert it to float32
	// scale<float>: argument 2: expected float (4 bytes), given float64 (8 bytes); convert it to float32
}

// Source that does not compile gives an error that holds the compiler's log.
func ExampleDevice_Compile() {
	ctx := context.Background()
	dev, err := hip.Open(ctx, hip.Config{})
	check(err)
	defer dev.Close()

	_, err = dev.Compile(ctx, hip.Program{Source: `__global__ void k() { missing(); }`})
	if failed, ok := errors.AsType[*hip.CompileError](err); ok {
		fmt.Println(strings.Contains(failed.Log, "missing"))
	}
	// Output: true
}

// A slice of a buffer shares its memory, as a slice of a Go array does.
func ExampleBuffer_Slice() {
	ctx := context.Background()
	dev, err := hip.Open(ctx, hip.Config{})
	check(err)
	defer dev.Close()

	x, err := hip.Upload(ctx, dev, []int32{1, 2, 3, 4})
	check(err)
	check(x.Slice(1, 3).Fill(0))
	fmt.Println(x.Download(ctx))
	// Output: [1 0 0 4] <nil>
}

// Two events measure how long the device took for the work between them.
func ExampleEvent_Since() {
	ctx := context.Background()
	dev, scale := compile(scaleSource, "scale<float>")
	defer dev.Close()
	x, err := hip.Upload(ctx, dev, make([]float32, 1<<20))
	check(err)
	start, err := dev.NewEvent()
	check(err)
	end, err := dev.NewEvent()
	check(err)

	check(start.Record(nil))
	check(scale.Launch(hip.Over(x.Len(), 256), x, float32(2), int32(x.Len())))
	check(end.Record(nil))
	elapsed, err := end.Since(ctx, start)
	check(err)
	fmt.Println(elapsed > 0)
	// Output: true
}

// Set a __constant__ variable, launch on a stream, and download into pinned memory.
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
	// Output: [0 10 20 30]
}
