package hip

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"
)

// preloadDelay keeps the spare from loading modules that are used only for a moment.
const preloadDelay = 10 * time.Millisecond

// spare is a second connection, opened in advance, that takes over after a fault.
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
	discarded := d.discarded
	d.background.Go(func() {
		if d.info.Exclusive && discarded != nil {
			<-discarded
		}
		s.conn, s.err = d.connect(d.lifetime)
		close(s.ready)
		if s.err == nil {
			d.maintain(s)
		}
	})
}

// maintain loads the device's modules into s, until s takes over or the device closes.
func (d *Device) maintain(s *spare) {
	// An error here shows when the spare is tried, in takeOver.
	_ = d.warm(s.conn)
	for {
		_ = d.preload(s)
		select {
		case <-s.changed:
			time.Sleep(preloadDelay)
		case <-s.taken:
			return
		case <-d.lifetime.Done():
			d.mu.Lock()
			unused := d.spare == s // otherwise d.spare is a later one, with its own goroutine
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

// warm makes the driver set up what it would otherwise set up on first use.
func (d *Device) warm(c *connection) error {
	stream, err := c.NewStream()
	if err != nil {
		return err
	}
	// The block is not freed, since a driver releases its first arena along with the last block in it.
	probe := make([]byte, 1)
	block, err := c.Alloc(d.lifetime, len(probe))
	if err != nil {
		return err
	}
	err = errors.Join(c.Upload(d.lifetime, stream, block, probe), c.Fill(stream, block, 0, 1), c.Download(d.lifetime, stream, probe, block), c.DestroyStream(stream))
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

	err := s.conn.prune(d.lifetime)
	for _, m := range modules {
		_, loadErr := s.conn.module(d.lifetime, m)
		err = errors.Join(err, loadErr)
	}
	for _, k := range kernels {
		_, resolveErr := s.conn.function(d.lifetime, k)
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

// takeOver makes the spare the live connection. If the spare has died, the next call starts another.
// takeOver must be called with mu held, and unlocks it.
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

// probe checks that c still answers. It holds mu, so both its caller's context and Close must be able to
// end it.
func (d *Device) probe(ctx context.Context, c *connection) error {
	defer context.AfterFunc(d.lifetime, func() { c.interrupt(ErrClosed) })()
	q, err := d.defaultStream.queueOn(c)
	if err != nil {
		return err
	}
	return c.Wait(ctx, q.handle)
}
