package gpu

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/hiploader/hiploader/hip/driver"
)

type device struct {
	*state
	// bound says that every call comes from a thread that has the device selected.
	bound bool
	// private says that checked kernels may not use the memory that it pins.
	private bool
	scratch
}

type state struct {
	vendor  Vendor
	calls   *Calls
	info    driver.Info
	context []uintptr // the arguments of Vendor.Select

	// open is read-locked for each call, so that Close waits for them.
	open   sync.RWMutex
	closed bool

	// owned holds how to release each resource. The context is shared with the
	// rest of the process, so releasing that alone would leak them.
	ownedMu sync.Mutex
	owned   map[resource]func() error

	printing atomic.Int32 // loaded modules that call printf

	checks     atomic.Pointer[checks] // nil before StartChecks
	wideFences atomic.Int32           // how many allocations have them

	launching   sync.Mutex
	graphVendor GraphVendor // nil if launches are always made one by one
	graphs      map[driver.Stream]*graphSet
}

// resource is a handle, by the name of the call that made it.
type resource struct {
	madeBy string
	handle uintptr
}

// Open opens one of the vendor's devices.
func Open(v Vendor, ordinal int) (driver.Native, error) {
	count, err := deviceCount(v)
	if err != nil {
		return nil, err
	}
	if ordinal < 0 || ordinal >= count {
		return nil, &driver.UnavailableError{
			Reason: fmt.Sprintf("there is no GPU %d: this machine has %d, numbered from 0", ordinal, count),
			Remedy: "`loader devices` lists them",
		}
	}
	d := &device{state: &state{vendor: v, calls: v.Shared(), owned: map[resource]func() error{}, graphs: map[driver.Stream]*graphSet{}}}
	d.graphVendor, _ = v.(GraphVendor)
	if d.info, err = v.Describe(ordinal); err != nil {
		return nil, err
	}
	context, err := v.Retain(ordinal)
	if err != nil {
		return nil, &driver.UnavailableError{Reason: fmt.Sprintf("%s cannot be used: %v", d.info.Name, err), Remedy: "see whether other programs fill or hold it"}
	}
	d.context = []uintptr{context}
	if err := d.withContext(d.readGranularity); err != nil {
		_ = d.Close()
		return nil, err
	}
	return d, nil
}

func (d *device) Info() driver.Info { return d.info }

func (d *device) BindThread() (driver.Native, error) {
	return &device{state: d.state, bound: true}, d.withContext(func() error { return nil })
}

var errClosed = driver.Errorf(driver.InvalidHandle, "the device is closed")

// withContext runs work on a thread on which this device is current.
func (d *device) withContext(work func() error) error {
	if d.bound {
		return work()
	}
	d.open.RLock()
	defer d.open.RUnlock()
	return d.selected(work)
}

func (d *device) selected(work func() error) error {
	if d.closed {
		return errClosed
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := d.do(d.vendor.Select(), d.context...); err != nil {
		return err
	}
	return work()
}

// do makes one vendor call. The device must be current.
//
//go:uintptrescapes
func (d *device) do(call Call, args ...uintptr) error {
	return Check(d.vendor, call, call.Do(args...))
}

// call makes the device current, and makes one vendor call.
//
//go:uintptrescapes
func (d *device) call(call Call, args ...uintptr) error {
	return d.withContext(func() error { return d.do(call, args...) })
}

// callQuickly is like call, but allocates nothing on a bound thread. What args point to must be on the
// heap or outside Go's memory, and be kept alive.
func (d *device) callQuickly(call Call, args ...uintptr) error {
	if d.bound {
		return d.doReusing(call, args...)
	}
	return d.call(call, slices.Clone(args)...)
}

// track registers a handle for Close to release. The device is current when release runs.
func (d *device) track(madeBy Call, handle uintptr, release func() error) {
	d.ownedMu.Lock()
	defer d.ownedMu.Unlock()
	d.owned[resource{madeBy.Name, handle}] = release
}

func (d *device) owns(madeBy Call, handle uintptr) bool {
	d.ownedMu.Lock()
	defer d.ownedMu.Unlock()
	return d.owned[resource{madeBy.Name, handle}] != nil
}

// trackHandle is track for a handle that one vendor call releases.
func (d *device) trackHandle(madeBy Call, handle uintptr, releasedBy Call) {
	d.track(madeBy, handle, func() error { return d.do(releasedBy, handle) })
}

// create makes a buffer, stream or event, and tracks it. arg is its size or its flags.
func (d *device) create(call Call, arg uintptr, destroy Call) (uintptr, error) {
	var handle uintptr
	err := d.call(call, uintptr(unsafe.Pointer(&handle)), arg)
	if err == nil {
		d.trackHandle(call, handle, destroy)
	}
	return handle, err
}

// release releases a tracked handle now.
func (d *device) release(madeBy Call, handle uintptr) error {
	key := resource{madeBy.Name, handle}
	d.ownedMu.Lock()
	release := d.owned[key]
	delete(d.owned, key)
	d.ownedMu.Unlock()
	if release == nil {
		return nil
	}
	return d.withContext(release)
}

func (d *device) Close() error {
	if m := d.monitor(); m != nil {
		d.checks.Store(nil) // releasing pinned memory must not wait for the monitor, which may be waiting for the device
		return errors.Join(d.close(), m.Close())
	}
	return d.close()
}

func (d *device) close() error {
	d.open.Lock()
	defer d.open.Unlock()
	if d.closed {
		return nil
	}
	// After a fault each of these fails, and the memory goes with the process.
	_ = d.selected(func() error {
		d.dropGraphs(anyStream)
		d.ownedMu.Lock()
		defer d.ownedMu.Unlock()
		for _, release := range d.owned {
			_ = release()
		}
		clear(d.owned)
		return nil
	})
	d.closed = true
	return d.vendor.Release(d.info.Ordinal)
}
