package hip

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"
)

// preloadDelay spares the spare the modules that are loaded for a moment only.
const preloadDelay = 10 * time.Millisecond

// spare is the connection that takes over after a fault.
type spare struct {
	ready chan struct{} // closed once conn or err is set
	conn  *connection
	err   error

	changed chan struct{} // the device's modules or kernels have changed
	taken   chan struct{} // closed when it is no longer the spare
}

// startSpare starts one unless there is one. It needs mu.
func (d *Device) startSpare() {
	if d.spare != nil || d.closed() {
		return
	}
	s := &spare{ready: make(chan struct{}), changed: make(chan struct{}, 1), taken: make(chan struct{})}
	d.spare = s
	d.background.Go(func() {
		s.conn, s.err = d.connect(d.life)
		close(s.ready)
		if s.err == nil {
			d.keep(s)
		}
	})
}

// keep holds s in step with the device until it is taken or the device closes.
func (d *Device) keep(s *spare) {
	// An error here shows when the spare is tried, in takeOver.
	_ = d.warm(s.conn)
	for {
		_ = d.preload(s)
		select {
		case <-s.changed:
			time.Sleep(preloadDelay)
		case <-s.taken:
			return
		case <-d.life.Done():
			d.mu.Lock()
			unused := d.spare == s // else that is a later spare, with a keeper of its own
			if unused {
				d.spare = nil
			}
			d.mu.Unlock()
			if unused {
				_ = s.conn.Close()
			}
			return
		}
	}
}

// warm pays for what a driver sets up on first use.
func (d *Device) warm(c *connection) error {
	stream, err := c.NewStream()
	if err != nil {
		return err
	}
	// The block is kept: a driver gives its first arena back with the last block in it.
	probe := make([]byte, 1)
	block, err := c.Alloc(d.life, len(probe))
	if err != nil {
		return err
	}
	err = errors.Join(c.Upload(d.life, stream, block, probe), c.Fill(stream, block, 0, 1), c.Download(d.life, stream, probe, block), c.DestroyStream(stream))
	if d.options.Checked {
		return errors.Join(err, c.Free(block))
	}
	return err
}

func (d *Device) preload(s *spare) error {
	d.mu.Lock()
	modules := slices.Collect(maps.Keys(d.modules))
	var kernels []*Kernel
	for _, m := range modules {
		kernels = slices.AppendSeq(kernels, maps.Values(m.kernels))
	}
	d.mu.Unlock()

	err := s.conn.prune(d.life)
	for _, m := range modules {
		_, loadErr := s.conn.module(d.life, m)
		err = errors.Join(err, loadErr)
	}
	for _, k := range kernels {
		_, resolveErr := s.conn.function(d.life, k)
		err = errors.Join(err, resolveErr)
	}
	return err
}

// modulesChanged tells the spare to catch up. It needs mu.
func (d *Device) modulesChanged() {
	if d.spare == nil {
		return
	}
	select {
	case d.spare.changed <- struct{}{}:
	default:
	}
}

// takeOver makes the spare the live connection, or finds it dead, in which case
// the next call starts another. It needs mu, and releases it.
func (d *Device) takeOver(ctx context.Context) error {
	fresh := d.spare == nil
	d.startSpare()
	s := d.spare
	d.mu.Unlock()
	select {
	case <-s.ready:
	case <-ctx.Done():
		return ctx.Err()
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	if d.spare != s || d.closed() {
		return nil
	}
	d.spare = nil
	close(s.taken)
	err := s.err
	if err == nil {
		// A spare that died while it waited must not be blamed on the next job.
		if err = d.probe(ctx, s.conn); err == nil {
			d.conn.Store(s.conn)
			return nil
		}
		d.background.Go(func() { _ = s.conn.Close() })
	}
	if fresh && ctx.Err() == nil {
		return err
	}
	return ctx.Err()
}

// probe holds mu, so both its caller's deadline and Close must be able to end it.
func (d *Device) probe(ctx context.Context, c *connection) error {
	defer c.interruptAt(d.life)()
	q, err := d.main.queueOn(c)
	if err != nil {
		return err
	}
	return c.Wait(ctx, q.handle)
}
