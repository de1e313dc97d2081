package host_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A kernel that writes through a null pointer ends its process, and the device goes on working.
// Like every user of this package, the program has called host.Main first.
func ExampleOpen() {
	ctx := context.Background()
	dev, err := host.Open(ctx, host.Config{Checked: true})
	check(err)
	defer dev.Close()

	code, err := dev.Compile(ctx, hip.Program{Source: `__global__ void store(int* p) { *p = 7; }`})
	check(err)
	module, err := dev.Load(ctx, code)
	check(err)
	store, err := module.Kernel("store")
	check(err)

	check(store.Launch(hip.Over(1, 1), nil))
	if fault, ok := errors.AsType[*hip.Fault](dev.Wait(ctx)); ok {
		fmt.Println(fault.Kind, "in", fault.Launches)
	}

	x, err := hip.Alloc[int32](ctx, dev, 1)
	check(err)
	check(store.Launch(hip.Over(1, 1), x))
	fmt.Println(x.Download(ctx))
	// Output:
	// out-of-bounds in [store]
	// [7] <nil>
}

// Call a function that crashes, and learn where it did.
func ExampleRunCall() {
	step := host.RunCall(context.Background(), host.Config{}, host.Call{Path: "../examples/faults/libraries/null_write.c"})
	fmt.Println(step.Status+":", step.Message)
	// Output: fault: null pointer write in fill (null_write.c:5)
}

// Run the checks of a provider that the program gave to host.Main.
func ExamplePlugin_Run() {
	plugin, err := host.FindPlugin("vectoradd")
	check(err)
	plugin.Run(context.Background(), host.Config{Checked: true}, host.RunOptions{}, func(step report.Step) {
		fmt.Println(step.Status+":", step.Message)
	})
	// Output: pass: 1,000,000 sums are exact
}
