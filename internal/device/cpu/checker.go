package cpu

import (
	"bytes"
	"context"
	"sync"
	"sync/atomic"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/spans"
)

// checker is a device's state in checked mode. A kernel has a plain and an instrumented copy, which
// share all memory but the block's own. So each block of a launch can run as either: sample.go chooses.
type checker struct {
	level    driver.Sanitize
	warpSize int
	memory   *memory
	// otherMemory is set once a kernel may have got memory that we do not know of, as from malloc.
	otherMemory atomic.Bool

	buffers regions

	mu       sync.Mutex
	findings map[driver.Stream][]driver.Finding
	changed  func(none bool) // is told whether findings is empty
}

// regions is memory that kernels may use.
type regions struct {
	mu    sync.Mutex
	index *spans.Index[span]
}

// removals counts those from any regions. Until the next, the hooks can keep the ranges that they know.
var removals atomic.Uint64

// pinned is the host memory that kernels may use. It is the process's, since a library registers it with no device.
var pinned regions

func (r *regions) add(start uint64, bytes int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.index == nil {
		r.index = new(spans.New[span]())
	}
	r.index.Add(start, bytes, span{start, uint64(bytes)})
}

func (r *regions) remove(start uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.index != nil {
		r.index.Remove(start)
	}
	removals.Add(1)
}

func (r *regions) find(address uint64) (found span, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.index == nil {
		return found, false
	}
	return r.index.Find(address, 1)
}

// Register lets checked kernels use ordinary host memory, as pinning it does on a GPU.
func Register(address uintptr, bytes int) { pinned.add(uint64(address), bytes) }

// Unregister undoes Register.
func Unregister(address uintptr) { pinned.remove(uint64(address)) }

func (d *device) StartChecks(_ context.Context, level driver.Sanitize) error {
	d.checker = &checker{level: level, warpSize: d.info.WarpSize, memory: &d.memory, findings: map[driver.Stream][]driver.Finding{}}
	d.WatchFindings(func(bool) {})
	d.widenFences()
	return nil
}

// WatchFindings comes between StartChecks and the first launch. A launch ends only after changed has heard of its findings.
func (d *device) WatchFindings(changed func(none bool)) {
	d.checker.changed = changed
	changed(true)
}

// admit is for code whose kernels may run on the device.
func (c *checker) admit(code *codeobject.CPUManifest) {
	if code.Checks == nil || code.Checks.OtherMemory {
		c.otherMemory.Store(true)
	}
}

func (d *device) Load(ctx context.Context, image []byte) (driver.Module, error) {
	handle, err := d.modules.Load(ctx, image)
	if loaded, _ := d.find(handle); loaded != nil && d.checker != nil {
		d.checker.admit(loaded.manifest)
	}
	return handle, err
}

func (d *device) LoadChecked(ctx context.Context, image []byte) (driver.Module, error) {
	handle, err := d.modules.Load(ctx, image)
	if err != nil {
		return 0, err
	}
	loaded, err := d.find(handle)
	if err == nil {
		loaded.image = newImage(bytes.Clone(image), loaded.manifest, loaded.base)
	}
	return handle, err
}

func (d *device) Allow(buffer driver.Ptr, bytes int) error {
	d.checker.buffers.add(uint64(buffer), bytes)
	return nil
}

func (d *device) Forbid(buffer driver.Ptr) error {
	d.checker.buffers.remove(uint64(buffer))
	return nil
}

func (d *device) Findings(_ context.Context, s driver.Stream) ([]driver.Finding, error) {
	c := d.checker
	c.mu.Lock()
	defer c.mu.Unlock()
	found := c.findings[s]
	delete(c.findings, s)
	c.changed(len(c.findings) == 0)
	return found, nil
}

func (c *checker) record(s driver.Stream, found []driver.Finding) {
	if len(found) > 0 {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.findings[s] = append(c.findings[s], found...)
		c.changed(false)
	}
}
