package faults

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/engine/argument"
	"github.com/hiploader/hiploader/internal/engine/launch"
	"github.com/hiploader/hiploader/internal/sys/procfs"
)

var tools compile.Toolchain

func TestMain(m *testing.M) {
	host.Main()
	cache, err := os.MkdirTemp("", "faults")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(cache)
	tools.CacheDir = cache
	m.Run()
	host.Shutdown()
}

func config() host.Config { return host.Config{Checked: true, CacheDir: tools.CacheDir} }

func open(t testing.TB, config host.Config) *hip.Device {
	t.Helper()
	dev, err := host.Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, dev.Close()) })
	return dev
}

// trial runs one animal of the zoo, and reports whether its verdict was right.
type trial func(t *testing.T) (report.Step, bool)

func (v verdict) limit() time.Duration {
	if v.kind == driver.Timeout {
		return hangLimit
	}
	return time.Minute
}

func (v verdict) check(t *testing.T, step report.Step, phase report.Phase) bool {
	t.Helper()
	got := verdict{status: step.Status, phase: step.Phase}
	want := verdict{status: cmp.Or(v.status, report.Faulted), kind: v.kind, signal: v.signal, phase: cmp.Or(v.phase, phase)}
	if step.Fault != nil {
		got.kind = step.Fault.Kind
	}
	if v.signal != "" && step.Fault != nil {
		got.signal = step.Fault.Signal
	}
	if v.status == report.Pass {
		want.phase = got.phase
	}
	return assert.Equal(t, want, got, "%s: %s\n%s", step.Name, step.Message, step.Output) &&
		assert.Regexp(t, v.message, step.Message) && assert.Regexp(t, v.output, step.Output) &&
		assert.Regexp(t, v.hint, step.Hint) && assert.NotContains(t, step.Output, "goroutine")
}

func libraryTrial(t *testing.T, name string, dev *hip.Device) trial {
	t.Helper()
	want, target := libraries[name], dev.Info().Target
	limits := config()
	limits.Timeout = want.limit()
	if want.kind == driver.MemoryExhausted {
		limits.MemoryLimit = memoryLimit
	}
	if filepath.Ext(name) != ".hip" {
		target = driver.Target{Backend: driver.CPU} // the system's compiler is enough, and far quicker
	}
	path := filepath.Join("libraries", name)
	text, err := compile.ReadSource(path)
	require.NoError(t, err)
	library, err := tools.Library(t.Context(), target, driver.Library{Files: []driver.SourceFile{{Path: path, Text: text}}})
	require.NoError(t, err)
	built := filepath.Join(t.TempDir(), "library.so")
	require.NoError(t, os.WriteFile(built, library.Image, 0o500))
	return func(t *testing.T) (report.Step, bool) {
		step := host.RunCall(t.Context(), limits, host.Call{Path: built})
		return step, want.check(t, step, report.Call)
	}
}

func kernelTrial(t *testing.T, name string, dev *hip.Device) trial {
	t.Helper()
	k := kernels[name]
	parsed, err := argument.Parse(k.args, "")
	require.NoError(t, err)
	spec := launch.Spec{File: filepath.Join("kernels", k.file), Kernel: k.kernel, Shape: hip.Over(k.threads, k.threads)}
	compiled, err := spec.Compile(t.Context(), tools, dev.Info().Target, nil)
	require.NoError(t, err)
	return func(t *testing.T) (report.Step, bool) {
		var step report.Step
		compiled.Run(t.Context(), dev, &argument.List{Args: parsed}, func(ctx context.Context, work func(context.Context) error) error {
			ctx, cancel := context.WithTimeout(ctx, k.limit())
			defer cancel()
			return work(ctx)
		}, &step)
		return step, k.check(t, step, report.Launch)
	}
}

func TestLibraries(t *testing.T) {
	files, err := os.ReadDir("libraries")
	require.NoError(t, err)
	dev := open(t, config())
	for _, file := range files {
		t.Run(file.Name(), func(t *testing.T) {
			t.Parallel()
			require.Contains(t, libraries, file.Name(), "each needs a verdict")
			libraryTrial(t, file.Name(), dev)(t)
		})
	}
}

func TestChildLeftRunningIsKilled(t *testing.T) {
	step, _ := libraryTrial(t, "child_left_running.c", open(t, config()))(t)
	var child int
	_, err := fmt.Sscanf(step.Output, "child %d", &child)
	require.NoError(t, err)
	assert.Eventually(t, func() bool {
		_, exists := procfs.Parent(child)
		return !exists
	}, 10*time.Second, 10*time.Millisecond)
}

// One device meets every fault, and must give a right result after each.
func TestKernels(t *testing.T) {
	dev := open(t, config())
	healthy := kernelTrial(t, "healthy", dev)
	for name, k := range kernels {
		t.Run(name, func(t *testing.T) {
			if k.cpuOnly && dev.Info().Backend != driver.CPU {
				t.Skip("only the CPU device can meet this fault")
			}
			healthy(t)
			kernelTrial(t, name, dev)(t)
			healthy(t)
		})
	}
}

func loadKernel(t *testing.T, dev *hip.Device, file, name string) *hip.Kernel {
	t.Helper()
	source, err := compile.ReadSource(filepath.Join("kernels", file))
	require.NoError(t, err)
	code, err := dev.Compile(t.Context(), hip.Program{Source: source})
	require.NoError(t, err)
	module, err := dev.Load(t.Context(), code)
	require.NoError(t, err)
	kernel, err := module.Kernel(name)
	require.NoError(t, err)
	return kernel
}

func TestLateFaultIsBlamedOnItsOwnLaunch(t *testing.T) {
	dev := open(t, config())
	late, innocent := loadKernel(t, dev, "late.hip", "fault_late"), loadKernel(t, dev, "healthy.hip", "fill")
	work := func(ctx context.Context, launches ...func(*hip.Buffer[int32]) error) ([]int32, error) {
		out, err := hip.Alloc[int32](ctx, dev, 2)
		require.NoError(t, err)
		for _, launch := range launches {
			if err := launch(out); err != nil {
				return nil, err
			}
		}
		return out.Download(ctx)
	}
	fill := func(out *hip.Buffer[int32]) error { return innocent.Launch(hip.Over(2, 2), out, int32(2)) }
	fail := func(*hip.Buffer[int32]) error { return late.Launch(hip.Over(1, 1), nil) }

	_, err := work(t.Context(), fill, fail, fill, fill)
	var fault *hip.Fault
	require.ErrorAs(t, err, &fault)
	assert.Equal(t, []string{"fault_late"}, fault.Launches)

	got, err := work(t.Context(), fill)
	require.NoError(t, err)
	assert.Equal(t, []int32{7, 7}, got)
}
