package gpu

import (
	"context"
	"errors"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/sys/spin"
)

// StreamNonBlocking is the flag of a stream that is not ordered with the vendor's null stream.
const StreamNonBlocking = 1

func (d *device) NewStream() (driver.Stream, error) {
	handle, err := d.create(d.calls.NewStream, StreamNonBlocking, d.calls.DestroyStream)
	return driver.Stream(handle), err
}

func (d *device) DestroyStream(s driver.Stream) error {
	err := d.withContext(func() error {
		d.dropGraphs(func(other driver.Stream) bool { return other == s })
		return nil
	})
	return errors.Join(err, d.release(d.calls.NewStream, uintptr(s)))
}

func (d *device) NewEvent() (driver.Event, error) {
	handle, err := d.create(d.calls.NewEvent, 0, d.calls.DestroyEvent)
	return driver.Event(handle), err
}

func (d *device) DestroyEvent(e driver.Event) error { return d.release(d.calls.NewEvent, uintptr(e)) }

func (d *device) Record(e driver.Event, s driver.Stream) error {
	return d.call(d.calls.Record, uintptr(e), uintptr(s))
}

func (d *device) After(s driver.Stream, e driver.Event) error {
	return d.call(d.calls.After, uintptr(s), uintptr(e), 0)
}

func (d *device) Signal(s driver.Stream, flag driver.Ptr, value uint32) error {
	return d.callQuickly(d.calls.WriteValue, uintptr(s), uintptr(flag), uintptr(value), 0)
}

func (d *device) Done(_ context.Context, s driver.Stream) (bool, error) {
	return d.query(d.calls.QueryStream, uintptr(s))
}

func (d *device) EventDone(_ context.Context, e driver.Event) (bool, error) {
	return d.query(d.calls.QueryEvent, uintptr(e))
}

func (d *device) Wait(ctx context.Context, s driver.Stream) error {
	return d.await(ctx, d.calls.QueryStream, d.calls.WaitStream, uintptr(s))
}

func (d *device) WaitEvent(ctx context.Context, e driver.Event) error {
	return d.await(ctx, d.calls.QueryEvent, d.calls.WaitEvent, uintptr(e))
}

func (d *device) query(call Call, handle uintptr) (done bool, err error) {
	err = d.withContext(func() error {
		code := call.Do(handle)
		if done = code == 0; code == driver.NotReady {
			return nil
		}
		return Check(d.vendor, call, code)
	})
	return done, err
}

// await polls if ctx can end, since the vendor's wait cannot be interrupted.
// That wait still follows: it is what prints a kernel's output.
func (d *device) await(ctx context.Context, query, wait Call, handle uintptr) error {
	const busyFor = 200 * time.Microsecond
	for start := time.Now(); ctx.Done() != nil; {
		// A fault, too, is left for the wait, which prints a failed assertion.
		if done, err := d.query(query, handle); done || err != nil {
			break
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if waited := time.Since(start); waited > busyFor {
			spin.Nap(spin.Backoff(waited))
		}
	}
	return d.synchronize(wait, handle)
}

// synchronize makes one of the vendor's waits, in which it prints kernels' output. That
// goes to C's stdout, whose buffer a Go program does not flush even as it exits.
func (d *device) synchronize(wait Call, handle uintptr) error {
	err := d.call(wait, handle)
	if d.Prints() {
		if fflush, missing := dl.Process.Symbol("fflush"); missing == nil {
			purego.SyscallN(fflush, 0)
		}
	}
	return err
}

func (d *device) Elapsed(_ context.Context, start, end driver.Event) (time.Duration, error) {
	var milliseconds float32
	err := d.call(d.calls.Elapsed, uintptr(unsafe.Pointer(&milliseconds)), uintptr(start), uintptr(end))
	return time.Duration(float64(milliseconds) * float64(time.Millisecond)), err
}
