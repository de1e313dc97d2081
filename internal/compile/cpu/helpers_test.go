package cpu_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/cpu"
)

var target = driver.Target{Backend: driver.CPU, WarpSize: 32}

func open(t *testing.T) *hip.Device { return openWith(t, hip.Options{}) }

func openWith(t *testing.T, options hip.Options) *hip.Device {
	dev, err := hip.New(t.Context(), func(context.Context) (driver.Device, error) { return cpu.Open(driver.Selection{}) }, options)
	require.NoError(t, err)
	t.Cleanup(func() { _ = dev.Close() })
	return dev
}

func compile(t *testing.T, dev *hip.Device, program hip.Program) *hip.Code {
	code, err := dev.Compile(t.Context(), program)
	require.NoError(t, err)
	return code
}

func load(t *testing.T, dev *hip.Device, code *hip.Code) *hip.Module {
	module, err := dev.Load(t.Context(), code)
	require.NoError(t, err)
	return module
}

func shape(blocks, threads uint32) hip.Shape {
	return hip.Shape{Grid: hip.Dim3{X: blocks, Y: 1, Z: 1}, Block: hip.Dim3{X: threads, Y: 1, Z: 1}}
}

// run gives a kernel n zeroed ints as its first argument, and returns them.
func run(t *testing.T, dev *hip.Device, module *hip.Module, name string, shape hip.Shape, n int, args ...any) ([]int32, error) {
	kernel, err := module.Kernel(name)
	require.NoError(t, err)
	out, err := hip.Upload(t.Context(), dev, make([]int32, n))
	require.NoError(t, err)
	if err := kernel.Launch(shape, append([]any{out}, args...)...); err != nil {
		return nil, err
	}
	return out.Download(t.Context())
}
