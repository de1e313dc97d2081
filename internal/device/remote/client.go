package remote

import (
	"context"
	"errors"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/remote/remotepb"
	"github.com/hiploader/hiploader/internal/device/ring"
	"github.com/hiploader/hiploader/internal/process/wire"
	"github.com/hiploader/hiploader/internal/sys/spin"
)

// Process is the plugin process that serves the device.
type Process interface {
	// Done is closed once it has ended.
	Done() <-chan struct{}
	// Fault is why it ended. It blocks until that is known.
	Fault() *driver.Fault
	// Stop ends it now, for that cause.
	Stop(cause *driver.Fault)
	// FlushOutput passes on what it has printed, unless ctx ends first.
	FlushOutput(ctx context.Context)
	Close() error
}

// answerLimit bounds the wait for a plugin that has failed to say why.
const answerLimit = 2 * time.Second

// client is the host's side: a driver.Device that forwards each call to the plugin.
type client struct {
	info    driver.Info
	conn    controlConn
	process Process
	file    *os.File
	checks  bool // whether the plugin serves a driver.Checker

	// ended is set before the process is stopped, or once it has died.
	ended    atomic.Bool
	stopOnce sync.Once
	closing  sync.Once
	// prints is set once a module that calls printf has been loaded. Until then, waits skip the flush.
	prints atomic.Bool

	pushing sync.Mutex
	ring    *ring.Writer
	latest  ring.Command // the last that was pushed

	streams atomic.Uint32 // ever made
	events  atomic.Uint64

	sequenced uint32 // the ring's count, when the latest sequence ended

	replies replies
	regions regions
	staging staging
	copiers copiers
}

// Connect opens the device in a plugin that was started with file, from
// [NewMemory]. The device owns the file and the process, also if Connect fails.
func Connect(ctx context.Context, conn grpc.ClientConnInterface, file *os.File, process Process) (driver.Device, error) {
	c := &client{process: process, file: file}
	c.conn = controlConn{ClientConnInterface: conn, client: c}
	memory, err := mapRegion(file, 0, MappedBytes)
	if err != nil {
		return nil, errors.Join(err, process.Close(), file.Close())
	}
	c.ring = ring.NewWriter(memory)
	c.replies.init(c.ring.Control)
	c.staging.init()
	// Another goroutine may still be inside a call at Close, so the memory stays mapped until the client is
	// collected.
	runtime.AddCleanup(c, func(memory []byte) { _ = unix.Munmap(memory) }, memory)
	go func() {
		<-process.Done()
		c.end()
	}()

	info, err := remotepb.Open.Send(ctx, &c.conn, &emptypb.Empty{})
	if err != nil {
		_ = c.Close()
		return nil, err
	}
	c.info, c.checks, c.conn.box = info.Info(), info.GetChecks(), mailboxIn(memory)
	c.replies.spinner = spin.Spinner{Budget: spin.Budget(c.info.Backend == driver.CPU), Cores: int32(runtime.GOMAXPROCS(0))}
	c.copiers.init(c.replies.spinner.Budget > copierLinger)
	return c, nil
}

func (c *client) Info() driver.Info { return c.info }

func (c *client) Close() (err error) {
	c.closing.Do(func() {
		c.end()
		err = errors.Join(c.process.Close(), c.closeStaging(), c.discard(ring.ControlBytes, MappedBytes-ring.ControlBytes), c.regions.close(c.file))
		ctx, cancel := context.WithTimeout(context.Background(), answerLimit)
		defer cancel()
		c.process.FlushOutput(ctx) // the program may be about to exit
	})
	return err
}

// flushOutput follows each wait, so that a kernel's output comes before whatever the program prints next.
func (c *client) flushOutput(ctx context.Context) {
	if c.prints.Load() {
		c.process.FlushOutput(ctx)
	}
}

// end marks the process as ended, and wakes every waiter so that it returns the fault.
func (c *client) end() {
	c.ended.Store(true)
	wakeAll(c.ring.Control)
}

// stop ends the process, and returns its fault. That is cause, unless the process had died already.
func (c *client) stop(cause *driver.Fault) error {
	c.stopOnce.Do(func() { c.process.Stop(cause) })
	c.end()
	return c.process.Fault()
}

func (c *client) Interrupt(cause error) { _ = c.timeOut(cause) }

func (c *client) timeOut(cause error) error {
	return c.stop(&driver.Fault{Kind: driver.Timeout, Message: "the device was stopped before its work finished: " + cause.Error(), Cause: cause})
}

// giveUp returns the error for a call whose context has ended. A deadline ends the
// process, and so stops its kernels. Cancelling ends only that call.
func (c *client) giveUp(ctx context.Context) error {
	if cancelled(ctx.Err()) {
		return ctx.Err()
	}
	return c.timeOut(ctx.Err())
}

func cancelled(err error) bool { return errors.Is(err, context.Canceled) }

// healthy is the quick check for the fast path. If it is false, health gives the reason.
func (c *client) healthy() bool {
	return !c.ended.Load() && c.ring.Failed.Load() == 0 && c.ring.Intact()
}

// health returns nil while the plugin serves the device, and afterwards the fault.
func (c *client) health() error {
	switch {
	case c.healthy():
		return nil
	case c.ended.Load():
		return c.process.Fault()
	case !c.ring.Intact():
		return c.stop(protocolFault(ring.ErrCorrupt))
	}
	ctx, cancel := context.WithTimeout(context.Background(), answerLimit)
	defer cancel()
	_, err := remotepb.Failure.Send(ctx, c.conn.ClientConnInterface, &emptypb.Empty{})
	if err == nil {
		return c.stop(protocolFault(ring.ErrCorrupt))
	}
	if wire.Answered(err) {
		return c.stop(driver.AsFault(err))
	}
	return c.disconnected(err)
}

// disconnected explains a broken connection. Most often the plugin has died, and its exit is about to be
// reported.
func (c *client) disconnected(err error) error {
	select {
	case <-c.process.Done():
	case <-time.After(answerLimit):
	}
	return c.stop(protocolFault(err))
}

// push queues a command. It blocks only while the ring is full.
func (c *client) push(command ring.Command, payload []byte) error {
	return c.pushWithin(context.Background(), command, payload)
}

// pushWithin is push for a caller with a deadline. Cancelling does not end it, so
// that a copy is never left without the request that tracks it. Package hip keeps
// the ring from filling up: see Backlogged.
func (c *client) pushWithin(ctx context.Context, command ring.Command, payload []byte) error {
	for {
		if err := c.health(); err != nil {
			return err
		}
		switch pushed, err := c.tryPush(&command, payload); {
		case pushed:
			return nil
		case err != nil:
			return c.stop(protocolFault(err))
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return c.timeOut(ctx.Err())
		}
		time.Sleep(time.Millisecond)
	}
}

func (c *client) tryPush(command *ring.Command, payload []byte) (pushed bool, err error) {
	c.pushing.Lock()
	defer c.pushing.Unlock()
	if pushed, err = c.ring.Push(command, payload); pushed {
		c.latest = *command
	}
	return pushed, err
}

func (c *client) Backlogged() bool {
	c.pushing.Lock()
	defer c.pushing.Unlock()
	return c.healthy() && c.ring.NearlyFull()
}
