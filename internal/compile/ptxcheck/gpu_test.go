package ptxcheck_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/internal/device/backend"
)

func TestMain(m *testing.M) {
	host.Main()
	defer host.Shutdown()
	m.Run()
}

func openGPU(t *testing.T, level hip.Sanitize) *hip.Device {
	if backend.WithDefaults(driver.Selection{}).Backend != driver.NVIDIA {
		t.Skip("checked PTX runs only on an NVIDIA GPU")
	}
	dev, err := host.Open(t.Context(), host.Config{Checked: true, Sanitize: level, NoSpare: true})
	require.NoError(t, err)
	t.Cleanup(func() { _ = dev.Close() })
	return dev
}

// run returns what the kernel left in b, and the error of its launch.
func (c *kernelCase) run(t *testing.T, dev *hip.Device, module *hip.Module) ([]int32, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	values := make([]int32, 1024)
	for i := range values {
		values[i] = int32(i)
	}
	a, err := hip.Upload(ctx, dev, values)
	require.NoError(t, err)
	b, err := hip.Alloc[int32](ctx, dev, len(values))
	require.NoError(t, err)
	defer func() { _, _ = a.Free(), b.Free() }()
	kernel, err := module.Kernel(c.name)
	require.NoError(t, err)
	shape := hip.Over(c.grid*c.block, c.block)
	shape.SharedBytes, shape.Cooperative = c.shared, strings.HasPrefix(c.name, "grid")
	require.NoError(t, kernel.Launch(shape, a, b, int32(c.n)))
	if err := dev.Wait(ctx); err != nil {
		return nil, err
	}
	return b.Download(ctx)
}

func (c *kernelCase) check(t *testing.T, dev *hip.Device, checked, plain *hip.Module) {
	dev.TakeNotes()
	got, err := c.run(t, dev, checked)
	notes := dev.TakeNotes()
	want, isNote := strings.CutPrefix(c.want, "note: ")
	report := fmt.Sprint(notes)
	if c.want == "" || isNote {
		require.NoError(t, err)
	} else {
		var fault *hip.Fault
		require.ErrorAs(t, err, &fault, report)
		assert.True(t, fault.Caught, "the context must live")
		report = fault.Message
	}
	t.Log(report)
	for _, part := range append(c.places, want) {
		assert.Contains(t, report, part)
	}
	if c.want == "" {
		assert.Empty(t, notes)
		unchanged, err := c.run(t, dev, plain)
		require.NoError(t, err)
		assert.True(t, assert.ObjectsAreEqual(unchanged, got), "the results differ")
	}
}

func loadBoth(t *testing.T, dev *hip.Device, program hip.Program) (checked, plain *hip.Module) {
	code, err := dev.Compile(t.Context(), program)
	require.NoError(t, err)
	checked, err = dev.Load(t.Context(), code)
	require.NoError(t, err)
	code.Unchecked = true
	plain, err = dev.Load(t.Context(), code)
	require.NoError(t, err)
	return checked, plain
}

func TestEachKernelAloneOnGPU(t *testing.T) {
	for _, file := range sources[:2] {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			dev := openGPU(t, hip.SanitizeAuto)
			source, cases := readCases(t, file)
			for _, c := range cases {
				t.Run(c.name, func(t *testing.T) {
					program := c.alone(source)
					program.File = file
					checked, plain := loadBoth(t, dev, program)
					c.check(t, dev, checked, plain)
				})
			}
		})
	}
}

func TestOnGPU(t *testing.T) {
	// A cubin gets its checks from the compiler, and PTX from the driver.
	for level, options := range map[hip.Sanitize][]string{hip.SanitizeAuto: nil, hip.SanitizeAll: {"-arch=compute_80"}} {
		for _, file := range sources {
			t.Run(string(level)+"/"+file, func(t *testing.T) {
				t.Parallel()
				dev := openGPU(t, level)
				source, cases := readCases(t, file)
				checked, plain := loadBoth(t, dev, hip.Program{Source: source, File: file, Options: options})
				for _, c := range cases {
					t.Run(c.name, func(t *testing.T) { c.check(t, dev, checked, plain) })
				}
			})
		}
	}
}

func TestPinnedMemoryHasExactBounds(t *testing.T) {
	dev := openGPU(t, hip.SanitizeAuto)
	code, err := dev.Compile(t.Context(), hip.Program{Source: `extern "C" __global__ void k(int* p, int i) { p[i] = 7; }`})
	require.NoError(t, err)
	module, err := dev.Load(t.Context(), code)
	require.NoError(t, err)
	kernel, err := module.Kernel("k")
	require.NoError(t, err)
	pinned, err := hip.AllocHost[int32](t.Context(), dev, 3)
	require.NoError(t, err)
	defer func() { assert.NoError(t, pinned.Free(t.Context())) }()

	require.NoError(t, kernel.Launch(hip.Over(1, 1), pinned, int32(3)))
	assert.ErrorContains(t, dev.Wait(t.Context()), "write of p[3]")
	require.NoError(t, kernel.Launch(hip.Over(1, 1), pinned, int32(2)))
	require.NoError(t, dev.Wait(t.Context()))
	assert.Equal(t, []int32{0, 0, 7}, pinned.Data)
}
