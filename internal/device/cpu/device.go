// Package cpu is the driver of the CPU device, which runs GPU kernels on this
// machine's cores. It runs the code objects that package compile/cpu builds.
// Those hold all the native code, and never call back into Go.
package cpu

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/isa"
	"github.com/hiploader/hiploader/internal/sys/round"
)

// The limits of one multiprocessor, which is one core. Every resident block of
// a cooperative launch takes a thread of the operating system.
const (
	ResidentBlocks  = 8
	ResidentThreads = 2 * maxThreads
)

type device struct {
	info driver.Info
	scheduler
	memory
	modules
}

// Open makes a device. Several may be open at once.
func Open(selection driver.Selection) (driver.Native, error) {
	info, err := Describe(selection)
	if err != nil {
		return nil, err
	}
	d := &device{info: info}
	d.scheduler.init(info.Multiprocessors)
	d.memory.init(info.MemoryBytes)
	d.modules.init(info.WarpSize)
	return d, nil
}

// Describe is the Info of the device that Open would make.
func Describe(selection driver.Selection) (driver.Info, error) {
	if selection.Ordinal != 0 {
		return driver.Info{}, &driver.UnavailableError{
			Reason: fmt.Sprintf("there is no CPU device %d: the only one is device 0", selection.Ordinal),
		}
	}
	warpSize, err := isa.WarpSize(selection.WarpSize)
	if err != nil {
		return driver.Info{}, err
	}
	var system unix.Sysinfo_t
	if err := unix.Sysinfo(&system); err != nil {
		return driver.Info{}, err
	}
	return driver.Info{
		Target:          driver.Target{Backend: driver.CPU, Arch: isa.Family(), WarpSize: warpSize},
		Name:            processorName(),
		MemoryBytes:     int64(system.Totalram) * int64(system.Unit),
		Multiprocessors: runtime.NumCPU(),
		MaxThreads:      maxThreads,
		MaxBlock:        driver.Dim3{X: maxThreads, Y: maxThreads, Z: 64},
		MaxGrid:         driver.Dim3{X: math.MaxInt32, Y: math.MaxUint16, Z: math.MaxUint16},
		MaxShared:       maxSharedBytes,
		Cooperative:     true,
		FenceBytes:      os.Getpagesize(),
	}, nil
}

func processorName() string {
	head := make([]byte, 512) // the whole file takes milliseconds on a large machine
	if file, err := os.Open("/proc/cpuinfo"); err == nil {
		_, _ = file.Read(head)
		_ = file.Close()
	}
	if match := regexp.MustCompile(`model name\s*: (.*\S)`).FindSubmatch(head); match != nil {
		return string(match[1])
	}
	return isa.Family() + " processor"
}

func (d *device) Info() driver.Info { return d.info }

func (d *device) Occupancy(_ context.Context, f *driver.Function, threads, sharedBytes int) (int, error) {
	if threads > f.MaxThreads || f.StaticShared+sharedBytes > maxSharedBytes {
		return 0, nil
	}
	return min(ResidentBlocks, ResidentThreads/round.Up(max(threads, 1), d.info.WarpSize)), nil
}

// Interrupt stops a running kernel only between its blocks.
func (d *device) Interrupt(cause error) {
	d.fail(ExplainStall(&driver.Fault{Kind: driver.Timeout, Message: "the device's work was stopped: " + cause.Error(), Cause: cause}, Stalled.Load()))
}

// Close does not wait for a running kernel, which may never end. The memory and
// code that such a kernel could touch are released when it ends.
func (d *device) Close() error {
	d.fail(driver.Errorf(driver.InvalidDevice, "the CPU device is closed"))
	d.copying.Lock()
	defer d.copying.Unlock()
	return d.whenUnused(func() error {
		return errors.Join(d.modules.release(), d.memory.release(), d.releaseTeams())
	})
}
