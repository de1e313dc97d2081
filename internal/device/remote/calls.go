package remote

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/remote/remotepb"
	"github.com/hiploader/hiploader/internal/device/ring"
)

func (c *client) Launch(l *driver.Launch) error { return c.launch(opLaunch, l) }

func (c *client) launch(op ring.Op, l *driver.Launch) error {
	if len(l.Args) > ring.MaxPayload {
		return driver.Errorf(driver.InvalidValue, "a kernel's arguments are limited to %d bytes, and these have %d", ring.MaxPayload, len(l.Args))
	}
	command := ring.Command{Op: op, Stream: uint32(l.Stream), A: l.Function.Handle, Grid: l.Grid, Block: l.Block, Value: l.SharedBytes}
	if l.Cooperative {
		command.B = 1
	}
	return c.push(command, l.Args)
}

func (c *client) Copy(s driver.Stream, dst, src driver.Ptr, bytes int) error {
	return c.push(copyCommand(s, dst, src, bytes), nil)
}

func copyCommand(s driver.Stream, dst, src driver.Ptr, bytes int) ring.Command {
	return ring.Command{Op: opCopy, Stream: uint32(s), A: uint64(dst), B: uint64(src), C: uint64(bytes)}
}

func (c *client) Fill(s driver.Stream, dst driver.Ptr, value byte, bytes int) error {
	return c.push(ring.Command{Op: opFill, Stream: uint32(s), A: uint64(dst), C: uint64(bytes), Value: uint32(value)}, nil)
}

func (c *client) Alloc(ctx context.Context, bytes int) (driver.Ptr, error) {
	return c.alloc(ctx, opAlloc, bytes)
}

func (c *client) AllocFenced(ctx context.Context, bytes int) (driver.Ptr, error) {
	return c.alloc(ctx, opAllocFenced, bytes)
}

func (c *client) alloc(ctx context.Context, op ring.Op, bytes int) (driver.Ptr, error) {
	ptr, err := c.call(ctx, ring.Command{Op: op, A: uint64(bytes)})
	if errors.Is(err, driver.OutOfMemory) {
		return 0, driver.Errorf(driver.OutOfMemory, "out of memory: the device has no room for another %s", humanize.IBytes(uint64(bytes)))
	}
	return driver.Ptr(ptr), err
}

func (c *client) Free(p driver.Ptr) error { return c.push(ring.Command{Op: opFree, A: uint64(p)}, nil) }

func (c *client) NewStream() (driver.Stream, error) {
	s := c.streams.Add(1)
	return driver.Stream(s), c.push(ring.Command{Op: opNewStream, Stream: s}, nil)
}

func (c *client) DestroyStream(s driver.Stream) error {
	return c.push(ring.Command{Op: opDestroyStream, Stream: uint32(s)}, nil)
}

func waitCommand(s driver.Stream) ring.Command { return ring.Command{Op: opWait, Stream: uint32(s)} }

func (c *client) Wait(ctx context.Context, s driver.Stream) error {
	_, err := c.call(ctx, waitCommand(s))
	return err
}

func (c *client) Done(ctx context.Context, s driver.Stream) (bool, error) {
	return c.query(ctx, ring.Command{Op: opDone, Stream: uint32(s)})
}

func (c *client) EventDone(ctx context.Context, e driver.Event) (bool, error) {
	return c.query(ctx, ring.Command{Op: opEventDone, A: uint64(e)})
}

// query asks whether work has finished. It answers "not yet" itself if the plugin stays busy, as it does
// while the CPU device runs a kernel.
func (c *client) query(ctx context.Context, command ring.Command) (bool, error) {
	const brief, long = 2 * time.Millisecond, 250 * time.Millisecond
	c.pushing.Lock()
	position, latest := c.ring.Written(), c.latest
	c.pushing.Unlock()
	limit := brief
	if isAnswered(latest.Op) && c.ring.Slots[latest.Slot].Done.Load() == latest.Value {
		limit = long // it has answered the last command, so it is probably waiting for a core and not busy
	}
	for start := time.Now(); !c.ring.Consumed(position); runtime.Gosched() {
		switch waited := time.Since(start); {
		case waited > limit || waited > brief && ctx.Err() != nil:
			return false, c.health()
		case waited > brief:
			time.Sleep(time.Millisecond)
		}
	}
	done, err := c.call(ctx, command)
	return done != 0, err
}

func (c *client) NewEvent() (driver.Event, error) {
	e := c.events.Add(1)
	return driver.Event(e), c.push(ring.Command{Op: opNewEvent, A: e}, nil)
}

func (c *client) DestroyEvent(e driver.Event) error {
	return c.push(ring.Command{Op: opDestroyEvent, A: uint64(e)}, nil)
}

func (c *client) Record(e driver.Event, s driver.Stream) error {
	return c.push(ring.Command{Op: opRecord, Stream: uint32(s), A: uint64(e)}, nil)
}

func (c *client) After(s driver.Stream, e driver.Event) error {
	return c.push(ring.Command{Op: opAfter, Stream: uint32(s), A: uint64(e)}, nil)
}

func (c *client) WaitEvent(ctx context.Context, e driver.Event) error {
	_, err := c.call(ctx, ring.Command{Op: opWaitEvent, A: uint64(e)})
	return err
}

func (c *client) Elapsed(ctx context.Context, start, end driver.Event) (time.Duration, error) {
	nanoseconds, err := c.call(ctx, ring.Command{Op: opElapsed, A: uint64(start), B: uint64(end)})
	return time.Duration(nanoseconds), err
}

func (c *client) Load(ctx context.Context, image []byte) (driver.Module, error) {
	return c.load(ctx, &remotepb.Image{Bytes: image})
}

func (c *client) load(ctx context.Context, image *remotepb.Image) (driver.Module, error) {
	if !c.prints.Load() && codeobject.Prints(image.GetBytes()) {
		c.prints.Store(true)
	}
	module, err := remotepb.Load.Send(ctx, &c.conn, image, afterCancel{undo: func(reply any) {
		if handle := reply.(*remotepb.Module).GetHandle(); handle != 0 {
			_ = c.Unload(context.Background(), driver.Module(handle)) // fails only by a fault, which the next call reports
		}
	}})
	return driver.Module(module.GetHandle()), err
}

func (c *client) Unload(ctx context.Context, m driver.Module) error {
	_, err := remotepb.Unload.Send(ctx, &c.conn, &remotepb.Module{Handle: uint64(m)})
	return err
}

func (c *client) Resolve(ctx context.Context, m driver.Module, f *driver.Function) error {
	found, err := remotepb.Resolve.Send(ctx, &c.conn, &remotepb.Symbol{Module: uint64(m), Name: []byte(f.Name), Label: []byte(f.Label), Offsets: f.Offsets})
	f.Handle, f.MaxThreads, f.StaticShared = found.GetHandle(), int(found.GetMaxThreads()), int(found.GetStaticShared())
	f.Registers, f.LocalBytes = int(found.GetRegisters()), int(found.GetLocalBytes())
	return err
}

func (c *client) Global(ctx context.Context, m driver.Module, lowered string) (driver.Ptr, int, error) {
	found, err := remotepb.Global.Send(ctx, &c.conn, &remotepb.Symbol{Module: uint64(m), Name: []byte(lowered)})
	return driver.Ptr(found.GetAddress()), int(found.GetBytes()), err
}

func (c *client) Occupancy(ctx context.Context, f *driver.Function, threads, sharedBytes int) (int, error) {
	blocks, err := remotepb.Occupancy.Send(ctx, &c.conn, &remotepb.Block{Function: f.Handle, Threads: int32(threads), SharedBytes: int32(sharedBytes)})
	return int(blocks.GetCount()), err
}
