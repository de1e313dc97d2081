// Command provider runs a bundled provider's checks, and then launches its kernel
// on data of its own.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/plugins/vectoradd"
)

func main() {
	host.Main(vectoradd.Provider())
	if err := run(context.Background(), host.Config{}); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, config host.Config) error {
	plugin, err := host.FindPlugin("vectoradd")
	if err != nil {
		return err
	}
	plugin.Run(ctx, config, host.RunOptions{}, func(step report.Step) {
		fmt.Println(step.Name+":", step.Status)
	})

	dev, err := host.Open(ctx, config)
	if err != nil {
		return err
	}
	defer dev.Close()
	kernels, err := plugin.Load(ctx, config, dev)
	if err != nil {
		return err
	}

	add, errKernel := kernels.Kernel(vectoradd.Kernel)
	x, errX := hip.Upload(ctx, dev, []float32{1, 2, 3})
	sum, errSum := hip.Alloc[float32](ctx, dev, 3)
	if err := errors.Join(errKernel, errX, errSum); err != nil {
		return err
	}
	if err := add.Launch(hip.Over(3, 256), sum, x, x, uint64(3)); err != nil {
		return err
	}
	got, err := sum.Download(ctx)
	if err != nil {
		return err
	}
	fmt.Println(got)
	return nil
}
