package hip

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/device/checked"
	"github.com/hiploader/hiploader/internal/device/hooks"
)

// Options configure a Device that is made with [New].
type Options struct {
	// Checked catches out-of-bounds access and races, and blames each fault on one
	// launch. Launches then take turns, whatever their streams.
	Checked bool
	// Sanitize says how much Checked looks for inside kernels. If empty, SanitizeAuto.
	Sanitize Sanitize
	// Restart opens the driver again after a fault. Without it, a fault is final.
	Restart bool
	// NoSpare saves memory by not keeping a second driver open, ready to take over after a fault.
	NoSpare bool
	// CacheDir holds compiled code. If empty, nothing is cached.
	CacheDir string
}

// Device is an open GPU, or the CPU standing in for one. Buffers, modules, streams and events all belong
// to a Device, and closing it releases them.
type Device struct {
	info          Info
	sanitize      Sanitize
	options       Options
	internal      hooks.Options
	dial          func(context.Context) (driver.Device, error)
	defaultStream *Stream

	lifetime   context.Context // ends at Close
	end        context.CancelFunc
	background sync.WaitGroup

	// conn changes under mu. It is nil between a fault and the next use.
	conn atomic.Pointer[connection]

	notes inbox[Note]

	mu    sync.Mutex
	spare *spare
	// discarded is closed once the connection that last failed has let go of the device.
	discarded chan struct{}
	modules   map[*Module]struct{}
	// lost holds the streams whose launches were discarded by a fault, until a wait has reported that.
	lost map[*Stream]lostWork
	// launch is reused, so that launching allocates nothing.
	launch driver.Launch
}

// New makes a Device on top of the driver that connect opens. It is for those who write a driver: most
// programs call [Open] or host.Open.
func New(ctx context.Context, connect func(context.Context) (driver.Device, error), options Options) (*Device, error) {
	return newDevice(ctx, connect, options, hooks.Options{})
}

func newDevice(ctx context.Context, connect func(context.Context) (driver.Device, error), options Options, internal hooks.Options) (*Device, error) {
	if internal.Compile == nil {
		tools := compile.Toolchain{CacheDir: options.CacheDir}
		internal.Compile, internal.Sources = tools.Program, tools.Sources
	}
	d := &Device{options: options, internal: internal, dial: connect, modules: map[*Module]struct{}{}, lost: map[*Stream]lostWork{}}
	d.defaultStream = &Stream{dev: d}
	if internal.OnNote == nil {
		d.internal.OnNote = d.addNote
	}
	c, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	d.info, d.sanitize = c.Info(), checked.Level(c.Device)
	d.conn.Store(c)
	d.lifetime, d.end = context.WithCancel(context.Background())
	return d, nil
}

// Info describes the device.
func (d *Device) Info() Info { return d.info }

// Sanitize is how much the device's kernels check themselves. It is SanitizeOff outside checked mode, and on
// a device that has no such checks.
func (d *Device) Sanitize() Sanitize { return d.sanitize }

// Fault returns the fault that has ended a device without [Options.Restart], or nil.
func (d *Device) Fault() *Fault {
	d.mu.Lock()
	defer d.mu.Unlock()
	if c := d.conn.Load(); c != nil {
		return c.fault
	}
	return nil
}

// Close releases the device with its buffers, modules, streams and events. It
// does not wait for queued work. A [HostBuffer] stays valid until it is freed.
func (d *Device) Close() error {
	d.end()
	if !d.mu.TryLock() {
		d.conn.Load().interrupt(ErrClosed) // the holder may be stuck in the driver
		d.mu.Lock()
	}
	c := d.conn.Swap(nil)
	d.mu.Unlock()
	defer d.background.Wait()
	if c == nil {
		return nil
	}
	return c.Close()
}

// closed is true from the start of Close, so that a call which Close interrupts is not mistaken for a
// fault.
func (d *Device) closed() bool { return d.lifetime.Err() != nil }

// lock takes mu. Its holder may be stuck in the driver behind a kernel that never ends, so the deadline of
// ctx interrupts the driver.
func (d *Device) lock(ctx context.Context) {
	if d.mu.TryLock() {
		return
	}
	if ctx.Done() != nil {
		defer context.AfterFunc(ctx, func() { _ = d.conn.Load().giveUp(ctx) })()
	}
	d.mu.Lock()
}

// lockToRelease takes mu for a release that must first wait for queued work. Such calls are often
// deferred, so ctx may have ended already. The release then goes ahead if no work is queued, and otherwise
// fails without stopping that work.
func (d *Device) lockToRelease(ctx context.Context) (ended bool, err error) {
	if ctx.Err() == nil {
		d.lock(ctx)
		return false, nil
	}
	d.mu.Lock()
	if c := d.conn.Load(); c != nil && c.fault == nil && len(c.busy) > 0 {
		d.mu.Unlock()
		return true, ctx.Err()
	}
	return true, nil
}

// acquire takes mu and returns the live connection. On an error, mu is not held.
func (d *Device) acquire(ctx context.Context) (*connection, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for {
		d.lock(ctx)
		c := d.conn.Load()
		switch {
		case d.closed():
			d.mu.Unlock()
			return nil, ErrClosed
		case c == nil:
			if err := d.takeOver(ctx); err != nil {
				return nil, err
			}
		case c.fault != nil:
			d.mu.Unlock()
			return nil, c.fault
		case c.clock >= c.nextBacklogCheck && c.backlogged():
			// Wait here, without mu, so that other goroutines' calls can still be cancelled.
			d.mu.Unlock()
			time.Sleep(time.Millisecond)
			if err := c.giveUp(ctx); err != nil {
				return nil, err
			}
		default:
			return c, nil
		}
	}
}

// locked runs work on the live connection with mu held. s is the stream that it concerns.
func (d *Device) locked(ctx context.Context, s *Stream, work func(*connection) error) error {
	c, err := d.acquire(ctx)
	if err != nil {
		return err
	}
	defer d.mu.Unlock()
	if err := work(c); err != nil {
		return d.explain(ctx, c, s, err)
	}
	return nil
}

// unlocked lets other goroutines use the device while work blocks.
func (d *Device) unlocked(work func() error) error {
	d.mu.Unlock()
	defer d.mu.Lock()
	return work()
}

// release sets *done. If that was false, it calls free with the live connection, if there is one: a dead
// connection holds nothing. A fault is left for the next wait to report, since the error of a deferred
// release is rarely read.
func (d *Device) release(done *bool, free func(*connection) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := d.conn.Load()
	again := *done
	*done = true
	if again || c == nil || c.fault != nil {
		return nil
	}
	err := free(c)
	if _, isFault := errors.AsType[*Fault](err); isFault {
		return nil
	}
	return err
}
