package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
)

// cost is a measurement that has no counterpart in the baseline's table.
type cost struct {
	title   string
	measure func(context.Context, *rig) (string, error)
}

func printCosts(ctx context.Context, ours *rig, base *baseline, loader string) error {
	costs := []cost{
		{"Go allocations for a launch and wait", allocations},
		{"A launch, with 8 goroutines on 8 streams", eightStreams},
		{"A cache hit and a load", cacheHitAndLoad},
		{"Modules of 100 and 1,000 kernels", manyKernels},
		{"10,000 and 100,000 live buffers", manyBuffers},
		{"Checked mode, on a kernel of about 1 ms", checkedOverhead(aboutAMillisecond, 101)},
		{"Checked mode, on the smallest launch", checkedOverhead(0, 2001)},
		{"Checked mode, on a stream: one thread", checkedStream(1, 1)},
		{"Checked mode, on a stream: 64 threads", checkedStream(1, 64)},
		{"Checked mode, on a stream: 4 blocks of 256", checkedStream(4, 256)},
		{"Faults in a row, in checked mode", recovery(true, 0)},
		{"Faults in a row, unchecked", recovery(false, 0)},
		{"An unchecked fault after a pause of 1.5 s", recovery(false, spareStartUp)},
		{"A deadline's lateness", lateness},
		{"An idle device's share of a core", idleShare},
	}
	if loader != "" {
		costs = append(costs, cost{"loader run --plugin lazyload", startUp(loader, base)})
	}
	for _, c := range costs {
		figure, err := c.measure(ctx, ours)
		if err != nil {
			return fmt.Errorf("%s: %w", c.title, err)
		}
		fmt.Printf("%-44s %s\n", c.title, figure)
	}
	return nil
}

func allocations(ctx context.Context, r *rig) (string, error) {
	f, err := r.newFolder(ctx, r.dev.DefaultStream())
	if err != nil {
		return "", err
	}
	count := testing.AllocsPerRun(1000, func() { err = errors.Join(err, f.burst(ctx, 1, false)) })
	return fmt.Sprint(count), errors.Join(err, f.finish(ctx))
}

func eightStreams(ctx context.Context, r *rig) (string, error) {
	const streams, burst, bursts = 8, 1000, 5
	folders := make([]*folder, streams)
	for i := range folders {
		stream, err := r.dev.NewStream()
		if err != nil {
			return "", err
		}
		defer stream.Close(ctx)
		if folders[i], err = r.newFolder(ctx, stream); err != nil {
			return "", err
		}
	}
	eachLaunch := func(folders []*folder) (float64, error) {
		microseconds, err := medianTime(5, func() error {
			var group errgroup.Group
			for _, f := range folders {
				group.Go(func() (err error) {
					for i := 0; i < bursts*streams/len(folders) && err == nil; i++ {
						err = f.burst(ctx, burst, false)
					}
					return err
				})
			}
			return group.Wait()
		})
		return microseconds / (streams * burst * bursts), err
	}
	alone, aloneErr := eachLaunch(folders[:1])
	together, err := eachLaunch(folders)
	for _, f := range folders {
		err = errors.Join(err, f.finish(ctx))
	}
	return fmt.Sprintf("%s (one goroutine: %s)", spell(together), spell(alone)), errors.Join(err, aloneErr)
}

// loadTime times a compile that hits the cache, a load, and a look-up of the named kernels.
func loadTime(ctx context.Context, dev *hip.Device, runs int, source string, names []string) (float64, error) {
	var loaded []*hip.Module
	microseconds, err := medianTime(runs, func() error {
		code, err := dev.Compile(ctx, hip.Program{Source: source})
		if err != nil {
			return err
		}
		module, err := dev.Load(ctx, code)
		if err != nil {
			return err
		}
		loaded = append(loaded, module)
		for _, name := range names {
			if _, err := module.Kernel(name); err != nil {
				return err
			}
		}
		return nil
	})
	for _, module := range loaded {
		err = errors.Join(err, module.Unload(ctx))
	}
	return microseconds, err
}

func cacheHitAndLoad(ctx context.Context, r *rig) (string, error) {
	microseconds, err := loadTime(ctx, r.dev, 101, kernelSource, nil)
	return spell(microseconds), err
}

// atTwoSizes shows how a cost grows from n to ten times n.
func atTwoSizes(n int, what string, measure func(n int) (float64, error)) (string, error) {
	small, smallErr := measure(n)
	large, err := measure(10 * n)
	return fmt.Sprintf("%s and %s %s", spell(small), spell(large), what), errors.Join(smallErr, err)
}

func manyKernels(ctx context.Context, r *rig) (string, error) {
	return atTwoSizes(100, "to load and look up all", func(n int) (float64, error) {
		var source strings.Builder
		names := make([]string, n)
		for i := range names {
			names[i] = fmt.Sprintf("k%d", i)
			fmt.Fprintf(&source, "__global__ void %s(int* x) { *x = %d; }\n", names[i], i)
		}
		return loadTime(ctx, r.dev, 3, source.String(), names)
	})
}

func manyBuffers(ctx context.Context, r *rig) (string, error) {
	return atTwoSizes(10_000, "to allocate and free, none pooled", func(n int) (float64, error) {
		buffers := make([]*hip.Buffer[byte], n)
		start := time.Now()
		for i := range buffers {
			var err error
			if buffers[i], err = hip.Alloc[byte](ctx, r.dev, 1000+n/100); err != nil {
				return 0, err
			}
		}
		for _, buffer := range buffers {
			if err := buffer.Free(); err != nil {
				return 0, err
			}
		}
		return microseconds(time.Since(start)), nil
	})
}

func idleShare(ctx context.Context, _ *rig) (string, error) {
	process, err := host.OpenProcess(ctx, host.Config{})
	if err != nil {
		return "", err
	}
	defer process.Close()
	if err := process.Device.DefaultStream().Wait(ctx); err != nil {
		return "", err
	}
	const window = 2 * time.Second
	before := cpuTime(os.Getpid(), process.Pid())
	time.Sleep(window)
	return fmt.Sprintf("%.2f%%, host and plugin together", 100*(cpuTime(os.Getpid(), process.Pid())-before).Seconds()/window.Seconds()), nil
}

func cpuTime(pids ...int) (total time.Duration) {
	const schedulerClock = 2 // how clock_getcpuclockid spells a process's clock
	for _, pid := range pids {
		var used unix.Timespec
		_ = unix.ClockGettime(int32(^pid<<3|schedulerClock), &used)
		total += time.Duration(used.Nano())
	}
	return total
}

func startUp(loader string, base *baseline) func(context.Context, *rig) (string, error) {
	return func(ctx context.Context, _ *rig) (string, error) {
		commandTime := func(program string, args ...string) (float64, error) {
			return medianTime(7, func() error {
				_, err := output(ctx, program, args...)
				return err
			})
		}
		ours, err := commandTime(loader, "run", "--plugin", "lazyload")
		if err != nil || base.program == "" {
			return spell(ours), err
		}
		bare, err := commandTime(base.program)
		return fmt.Sprintf("%s, %.2fx a bare CUDA program's %s", spell(ours), ours/bare, spell(bare)), err
	}
}
