package host_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/plugins/vectoradd"
	"github.com/hiploader/hiploader/shared"
)

func plainCheck(name string, run func() error) shared.Check {
	return shared.Check{Name: name, Run: func(context.Context, *hip.Device, *hip.Module) error { return run() }}
}

func launchAndIgnore(name string, argument any) shared.Check {
	return shared.Check{Name: name, Run: func(_ context.Context, _ *hip.Device, kernels *hip.Module) error {
		poke, err := kernels.Kernel("poke")
		if err == nil {
			err = poke.Launch(hip.Over(1, 1), argument)
		}
		if errors.As(err, new(*hip.Fault)) {
			return nil
		}
		return err
	}}
}

var troubled = shared.Provider{
	Name:    "troubled",
	Kernels: hip.Program{Source: `extern "C" __global__ void poke(int* p) { *p = 1; }`},
	Checks: []shared.Check{
		plainCheck("prints", func() error { fmt.Print("out "); fmt.Fprint(os.Stderr, "err"); return nil }),
		plainCheck("fails", func() error { return errors.New("2 is not 3") }),
		launchAndIgnore("is refused", 2.5),
		plainCheck("panics", func() error { panic("oh no") }),
		launchAndIgnore("ignores a fault", nil),
		plainCheck("exits", func() error { os.Exit(0); return nil }),
		plainCheck("passes", func() error { return nil }),
		plainCheck("hangs", func() error { time.Sleep(20 * time.Second); return nil }),
	},
}

// slowCompiler's check spends far longer compiling than the tests let it run.
var slowCompiler = shared.Provider{
	Name: "slowcompiler",
	Checks: []shared.Check{{Name: "compiles", Run: func(ctx context.Context, dev *hip.Device, _ *hip.Module) error {
		for began := time.Now(); time.Since(began) < time.Second; {
			if _, err := dev.Compile(ctx, hip.Program{Source: `__global__ void k() {}`}); err != nil {
				return err
			}
		}
		return nil
	}}},
}

func including(path string) shared.Provider {
	return shared.Provider{
		Name:    "includes",
		Kernels: hip.Program{Source: fmt.Sprintf("#include %q\n", path)},
		Checks:  []shared.Check{plainCheck("any", func() error { return nil })},
	}
}

func only(names ...string) host.RunOptions {
	return host.RunOptions{Want: func(name string) bool { return slices.Contains(names, name) }}
}

func TestLazyloadRunsInOneProcessAndIsCached(t *testing.T) {
	config := host.Config{Checked: true, CacheDir: t.TempDir()}
	for _, origin := range []string{"compiled", "cached"} {
		steps := runAll(t, find(t, "lazyload"), config, host.RunOptions{})
		require.Len(t, steps, 3)
		for _, step := range steps {
			requireStatus(t, report.Pass, step)
			assert.Equal(t, steps[0].PID, step.PID)
			assert.NotEmpty(t, step.Device.Name)
		}
		assert.Equal(t, origin, steps[1].Code)
		assert.Equal(t, new(int64(1)), steps[1].Returned)
		assert.Equal(t, new(true), steps[1].Unloaded)
	}
}

func TestLazyloadJudgesAnotherLibrary(t *testing.T) {
	for name, c := range map[string]struct {
		source, message string
		status          report.Status
		phase           report.Phase
	}{
		"passes":           {`extern "C" int lazyLoad() { return 2; }`, "returned 2", report.Pass, ""},
		"returns 0":        {`extern "C" int lazyLoad() { return 0; }`, "returned 0", report.Fail, report.Call},
		"returns -1":       {`extern "C" int lazyLoad() { return -1; }`, "returned -1", report.Fail, report.Call},
		"lacks the symbol": {`extern "C" int other() { return 1; }`, "lazyLoad", report.Error, report.Dlsym},
		"binds lazily":     {`extern "C" int gone(); extern "C" int lazyLoad() { return gone(); }`, "undefined symbol: gone", report.Error, report.Call},
		"crashes":          {`extern "C" int lazyLoad() { abort(); }`, "abort", report.Faulted, report.Call},
	} {
		t.Run(name, func(t *testing.T) {
			steps := runAll(t, find(t, "lazyload"), host.Config{}, host.RunOptions{Library: build(t, c.source, "-Wl,-z,lazy")})
			require.Len(t, steps, 3)
			requireStatus(t, report.Pass, steps[0])
			requireStatus(t, c.status, steps[1])
			assert.Equal(t, c.phase, steps[1].Phase)
			assert.Contains(t, steps[1].Message, c.message)
			requireStatus(t, report.Pass, steps[2])
		})
	}

	steps := runAll(t, find(t, "vectoradd"), host.Config{}, host.RunOptions{Library: "libany.so"})
	requireStatus(t, report.Error, steps[0])
	assert.Contains(t, steps[0].Message, "calls no library")
}

func TestEachCheckGetsItsOwnVerdict(t *testing.T) {
	plugin, config := external(t, "troubled")
	steps := runAll(t, plugin, config, host.RunOptions{Want: func(name string) bool { return name != "hangs" }})
	require.Len(t, steps, 7)
	for i, want := range []report.Status{report.Pass, report.Fail, report.Error, report.Faulted, report.Faulted, report.Faulted, report.Pass} {
		requireStatus(t, want, steps[i])
	}
	assert.Equal(t, "troubled", steps[0].Plugin)
	assert.Equal(t, "out err", steps[0].Output)
	assert.Empty(t, steps[1].Output)
	assert.Equal(t, "2 is not 3", steps[1].Message)
	assert.Equal(t, "panic: oh no", steps[3].Message)
	assert.Equal(t, "run_test.go", filepath.Base(steps[3].Fault.Frames[0].File))
	assert.Equal(t, hip.Exit, steps[5].Fault.Kind)
	assert.Equal(t, steps[0].PID, steps[3].PID)
	assert.NotEqual(t, steps[3].PID, steps[4].PID)
}

func TestTimeoutLeavesOutCompiling(t *testing.T) {
	config := host.Config{Timeout: 500 * time.Millisecond}
	step := runAll(t, find(t, "troubled"), config, only("hangs"))[0]
	requireStatus(t, report.Faulted, step)
	assert.Equal(t, hip.Timeout, step.Fault.Kind)

	requireStatus(t, report.Pass, runAll(t, find(t, "slowcompiler"), config, host.RunOptions{})[0])

	step = runAll(t, find(t, "slowcompiler"), host.Config{CompileTimeout: 100 * time.Millisecond}, host.RunOptions{})[0]
	requireStatus(t, report.Faulted, step)
	assert.Equal(t, report.Compile, step.Phase)
}

func TestAnExecutablesSourceIsCachedAndItsCompilerConfined(t *testing.T) {
	plugin, config := external(t, "lazyload")
	config.CacheDir = t.TempDir()
	steps := runAll(t, plugin, config, host.RunOptions{})
	require.Len(t, steps, 3)
	for _, step := range steps {
		requireStatus(t, report.Pass, step)
	}
	assert.Equal(t, "cached", runAll(t, plugin, config, only("lazyLoad"))[0].Code)

	if !slices.Contains(steps[0].Protections, "landlock") {
		t.Skip("this kernel has no Landlock, so files are not confined")
	}
	private := filepath.Join(t.TempDir(), "private.h")
	require.NoError(t, os.WriteFile(private, []byte("#error private words\n"), 0o600))
	plugin, config = external(t, "includes "+private)
	step := runAll(t, plugin, config, host.RunOptions{})[0]
	requireStatus(t, report.Error, step)
	assert.Equal(t, report.Compile, step.Phase)
	assert.NotContains(t, step.Message+step.Output, "private words")
}

func TestHostLaunchesAnExecutablesKernel(t *testing.T) {
	ctx := t.Context()
	plugin, config := external(t, "vectoradd")
	dev, err := host.Open(ctx, host.Config{NoSpare: true})
	require.NoError(t, err)
	defer dev.Close()
	kernels, err := plugin.Load(ctx, config, dev)
	require.NoError(t, err)
	add, err := kernels.Kernel(vectoradd.Kernel)
	require.NoError(t, err)
	x, err := hip.Upload(ctx, dev, []float32{1, 2, 3})
	require.NoError(t, err)
	require.NoError(t, add.Launch(hip.Over(3, 32), x, x, x, uint64(3)))
	got, err := x.Download(ctx)
	require.NoError(t, err)
	assert.Equal(t, []float32{2, 4, 6}, got)
}

func TestAPluginOfProtocol2StillRuns(t *testing.T) {
	plugin, config := external(t, "version2")
	requireStatus(t, report.Pass, runAll(t, plugin, config, host.RunOptions{})[0])
}

func TestWhatIsNoPluginGetsAClearMessage(t *testing.T) {
	future, futureConfig := external(t, "future")
	steps := runAll(t, future, futureConfig, host.RunOptions{})
	require.Len(t, steps, 1)
	requireStatus(t, report.Error, steps[0])
	assert.Regexp(t, `another protocol version: "99"`, steps[0].Message)

	for _, script := range []string{"exit 0", "echo hello", "kill -SEGV $$"} {
		path := filepath.Join(t.TempDir(), "program")
		require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o755))
		steps := runAll(t, find(t, path), host.Config{}, host.RunOptions{})
		require.Len(t, steps, 1)
		requireStatus(t, report.Error, steps[0])
		assert.Contains(t, steps[0].Message, "not a", script)
	}
}

func BenchmarkLazyload(b *testing.B) {
	plugin, config := find(b, "lazyload"), host.Config{Checked: true}
	runAll(b, plugin, config, host.RunOptions{})
	for b.Loop() {
		for _, step := range runAll(b, plugin, config, host.RunOptions{}) {
			requireStatus(b, report.Pass, step)
		}
	}
}
