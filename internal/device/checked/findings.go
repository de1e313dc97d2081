package checked

import (
	"context"
	"errors"
	"slices"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/finding"
)

// startChecks turns on the checks inside kernels, if the inner device has any.
func (d *device) startChecks(ctx context.Context) error {
	checker, ok := d.Device.(driver.Checker)
	if !ok || d.Sanitize == driver.SanitizeOff {
		return nil
	}
	err := checker.StartChecks(ctx, d.Sanitize)
	if err == nil {
		d.checker = checker
	} else if errors.Is(err, driver.NotSupported) {
		return nil
	}
	return err
}

// Level is how much the kernels of dev check themselves. dev need not be in checked mode.
func Level(dev driver.Device) driver.Sanitize {
	if d, ok := dev.(interface{ level() driver.Sanitize }); ok {
		return d.level()
	}
	return driver.SanitizeOff
}

func (d *device) level() driver.Sanitize {
	if d.checker == nil {
		return driver.SanitizeOff
	}
	return d.Sanitize
}

func (d *device) Load(ctx context.Context, image []byte) (driver.Module, error) {
	if d.checker == nil {
		return d.Device.Load(ctx, image)
	}
	return d.checker.LoadChecked(ctx, image)
}

// AllocHost gives NVIDIA's checks the exact size, since a plugin pins whole pages.
func (d *device) AllocHost(ctx context.Context, bytes int) (driver.HostMemory, error) {
	memory, err := d.Device.AllocHost(ctx, bytes)
	if err != nil || d.checker == nil {
		return memory, err
	}
	if d.pinned.Store(memory.Ptr, bytes); d.Info().Backend == driver.NVIDIA {
		_ = d.checker.Allow(memory.Ptr, bytes) // fails only with the device, which the next call reports
	}
	return memory, nil
}

func (d *device) FreeHost(memory driver.HostMemory) error {
	d.pinned.Delete(memory.Ptr)
	return d.Device.FreeHost(memory)
}

// collect reports the notes of the pending launch, which has finished on the inner stream s, and returns
// the record of its fault, if it made one.
func (d *device) collect(ctx context.Context, s driver.Stream) (*driver.Finding, error) {
	if d.checker == nil {
		return nil, nil
	}
	findings, err := d.checker.Findings(context.WithoutCancel(ctx), s) // a record that is taken must not be lost
	if err != nil || len(findings) == 0 {
		return nil, err
	}
	for _, note := range d.pendingLaunch().Notes(findings) {
		d.OnNote(note)
	}
	return finding.FirstFault(findings), nil
}

// report passes on what the pending launch has found. The device lives on.
func (d *device) report(ctx context.Context, s driver.Stream) error {
	found, err := d.collect(ctx, s)
	if found != nil {
		fault := d.blame(driver.Fault{Finding: found, Caught: true, Launches: []string{d.pending.Function.Label}})
		fault.Stream = d.pendingStream
		d.OnCaught(fault)
	}
	return err
}

func (d *device) pendingLaunch() finding.Launch {
	kernel, known := d.pending.Function.Owner.(*finding.Kernel)
	if !known {
		kernel = &finding.Kernel{}
		kernel.Label = d.pending.Function.Label
	}
	l := finding.Launch{Kernel: kernel, Args: d.pending.Args, Buffers: d.buffers, PlaceOf: d.PlaceOf}
	if d.foreign != nil {
		l.PlaceOf = d.foreign.PlaceOf
	}
	return l
}

func (d *device) buffers() (buffers []finding.Buffer) {
	for _, s := range d.live {
		buffers = append(buffers, s.describe())
	}
	for ptr, bytes := range d.pinned.Range {
		buffers = append(buffers, finding.Buffer{Base: uint64(ptr.(driver.Ptr)), Bytes: bytes.(int)})
	}
	if d.foreign != nil {
		buffers = slices.AppendSeq(buffers, d.foreign.admitted.Values)
	}
	for _, b := range slices.Backward(d.lastFreed) {
		if d.slots.Vacant(b.Base, max(b.Bytes, 1)) {
			buffers = append(buffers, b)
		}
	}
	return buffers
}
