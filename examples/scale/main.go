// Command scale compiles a kernel and runs it on an isolated device.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
)

const source = `
template <class T>
__global__ void scale(T* x, T factor, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] *= factor;
}`

func main() {
	host.Main()
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	dev, err := host.Open(ctx, host.Config{})
	if err != nil {
		return err
	}
	defer dev.Close()

	code, err := dev.Compile(ctx, hip.Program{Source: source, Names: []string{"scale<float>"}})
	if err != nil {
		return err
	}
	module, err := dev.Load(ctx, code)
	if err != nil {
		return err
	}
	scale, err := module.Kernel("scale<float>")
	if err != nil {
		return err
	}

	x, err := hip.Upload(ctx, dev, []float32{1, 2, 3})
	if err != nil {
		return err
	}
	if err := scale.Launch(hip.Over(x.Len(), 256), x, float32(2), int32(x.Len())); err != nil {
		return err
	}
	got, err := x.Download(ctx)
	if err != nil {
		return err
	}
	fmt.Println(got)
	return nil
}
