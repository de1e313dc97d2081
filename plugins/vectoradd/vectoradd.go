// Package vectoradd is the provider whose code object is embedded in the binary.
// After `go generate` it needs no compiler; without, its source is compiled on
// first use.
package vectoradd

//go:generate go run generate.go

import (
	"context"
	"embed"
	"fmt"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/shared"
)

var (
	//go:embed vector_add.hip
	source string
	//go:embed objects
	objects embed.FS
)

// Kernel is vector_add(float* sum, const float* a, const float* b, size_t n).
// Any grid covers any n.
const Kernel = "vector_add"

const count = 1_000_000

// Provider returns the provider.
func Provider() shared.Provider {
	return shared.Provider{
		Name:    "vectoradd",
		Summary: "A vector add from a code object that is embedded in the binary",
		Kernels: hip.Program{File: "vector_add.hip", Source: source, Names: []string{Kernel}},
		Objects: objects,
		Checks:  []shared.Check{Check("vector add")},
	}
}

// Check returns the check of [Kernel], under the given name.
func Check(name string) shared.Check {
	return shared.Check{Name: name, Shows: "1,000,000 sums are exact", Run: addVectors}
}

func element(i int) float32 { return 1.618 + float32(i) }

func addVectors(ctx context.Context, dev *hip.Device, kernels *hip.Module) error {
	add, err := kernels.Kernel(Kernel)
	if err != nil {
		return err
	}
	values := make([]float32, count)
	for i := range values {
		values[i] = element(i)
	}
	// The sums start as the addends, so one that is never written is wrong,
	// even in memory that an earlier run left its sums in.
	var buffers [3]*hip.Buffer[float32]
	for i := range buffers {
		if buffers[i], err = hip.Upload(ctx, dev, values); err != nil {
			return err
		}
		defer buffers[i].Free()
	}
	sums, a, b := buffers[0], buffers[1], buffers[2]

	shape := hip.Shape{Grid: hip.Dim3{X: 512}, Block: hip.Dim3{X: 256}}
	if err := add.Launch(shape, sums, a, b, uint64(count)); err != nil {
		return err
	}
	if err := sums.DownloadTo(ctx, values); err != nil {
		return err
	}
	for i, got := range values {
		if want := element(i) + element(i); got != want {
			return fmt.Errorf("sum %d is %v, want %v", i, got, want)
		}
	}
	return nil
}
