package remote

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/ring"
	"github.com/hiploader/hiploader/internal/sys/spin"
)

// commandsPerRound bounds how long a launch waits while the backlog behind it is read.
const commandsPerRound = 1024

// executor carries out the ring's commands in the plugin, on its own thread. Launches that are already in
// the ring go to the driver as one batch.
type executor struct {
	*server
	device   driver.Native  // the server's, bound to this thread
	printer  driver.Printer // the device, if it is one
	ring     *ring.Reader
	onDevice driver.Ptr // where the device reaches the ring's Control
	spinner  *spin.Spinner

	streams   map[uint32]*stream
	events    map[uint64]driver.Event
	batched   []*stream          // those that may have a batch
	recording map[uint64]*stream // the events whose latest record is in a batch
	waits     []wait
	polled    time.Time

	sequenceStopped bool

	relief    *relief    // set on the CPU device
	transfers *transfers // set on an NVIDIA GPU
}

// command is one of the ring's, with its payload.
type command struct {
	ring.Command
	payload []byte
}

type stream struct {
	handle  driver.Stream
	batch   []driver.Launch
	records []record // of the batch, in order
	args    []byte   // of the batch, where the ring has none or may not keep them
}

func newExecutor(s *server, reader *ring.Reader, onDevice driver.Ptr) *executor {
	printer, _ := s.device.(driver.Printer)
	e := &executor{
		server: s, device: s.device, printer: printer, ring: reader, onDevice: onDevice, spinner: s.newSpinner(),
		streams: map[uint32]*stream{}, events: map[uint64]driver.Event{}, recording: map[uint64]*stream{},
	}
	switch s.device.Info().Backend {
	case driver.CPU:
		e.relief = &relief{running: e.beginWatch}
	case driver.NVIDIA:
		e.transfers = &transfers{}
	}
	return e
}

func (e *executor) run() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	spin.WakeOnTime()
	err := e.serve()
	if errors.Is(err, errRelieved) {
		return
	}
	// A GPU's driver prints a failed assertion only in a wait.
	if fault := driver.AsFault(err); fault.Kind == driver.DeviceAssert {
		for _, s := range e.streams {
			_ = e.device.Wait(context.Background(), s.handle)
		}
	}
	e.fail(err)
}

func (e *executor) serve() error {
	var err error
	if binder, ok := e.device.(driver.ThreadBinder); ok {
		if e.device, err = binder.BindThread(); err != nil {
			return err
		}
	}
	execute, onGPU := e.execute, e.device.Info().Backend != driver.CPU
	somethingToDo := func() bool {
		if len(e.waits) > 0 && err == nil {
			err = e.pollWaits()
		}
		return err != nil || e.ring.Waiting()
	}
	if err = e.resume(); err != nil {
		return err
	}
	for {
		if !e.spinner.Until(somethingToDo) {
			// A GPU answers without using a core, but cannot wake a sleeping host. Spin a little longer to do that
			// promptly.
			if onGPU {
				spin.Briefly(func() bool { return somethingToDo() || len(e.waits) == 0 })
			}
			for !somethingToDo() {
				e.ring.Sleep(e.untilNextPoll())
			}
		}
		if err != nil {
			return err
		}
		e.loadTransfers()
		if err := e.ring.Drain(commandsPerRound, execute); err != nil {
			return err
		}
		for round := 0; round < shortBatch && e.moreIsComing(); round++ {
			if err := e.ring.Drain(commandsPerRound, execute); err != nil {
				return err
			}
		}
		if err := e.endRound(); err != nil {
			return err
		}
	}
}

func (e *executor) endRound() error {
	for _, s := range e.batched {
		if err := e.flush(s, command{}); err != nil {
			return err
		}
	}
	e.batched = e.batched[:0]
	e.ring.Release()
	return nil
}

func (e *executor) execute(c ring.Command, payload []byte) error {
	if c.Op == opNewStream {
		handle, err := e.device.NewStream()
		e.streams[c.Stream] = &stream{handle: handle}
		return err
	}
	if int(c.Slot) >= ring.Slots {
		return ring.ErrCorrupt
	}
	if len(e.recording) > 0 {
		if c.Op == opAfter && e.recording[c.A] != nil && e.recording[c.A] == e.streams[c.Stream] {
			return nil // a stream is always behind its own events
		}
		if err := e.flushRecords(c); err != nil {
			return err
		}
	}
	if c.Stream == 0 {
		return e.executeOnDevice(c)
	}
	s := e.streams[c.Stream]
	if s == nil {
		return e.answerForDestroyed(c)
	}
	if c.Op == opLaunch {
		return e.batch(s, c, payload)
	}
	if c.Op == opRecord && e.batchRecord(s, c.A) || e.batchTransfer(s, c, payload) {
		return nil
	}
	signals := c.Op == opWait && e.signalFromBatch(s, c)
	if err := e.flush(s, command{c, payload}); err != nil {
		return err
	}
	if signals {
		e.awaitSignal(c)
		return nil
	}
	return e.executeOnStream(s, c, payload)
}

func (e *executor) executeOnStream(s *stream, c ring.Command, payload []byte) error {
	ctx := context.Background()
	switch c.Op {
	case opUpload:
		return e.upload(s, driver.Ptr(c.A), payload)
	case opCopy:
		return e.device.Copy(s.handle, driver.Ptr(c.A), driver.Ptr(c.B), int(c.C))
	case opFill:
		return e.device.Fill(s.handle, driver.Ptr(c.A), byte(c.Value), int(c.C))
	case opRecord:
		return e.device.Record(e.events[c.A], s.handle)
	case opAfter:
		return e.device.After(s.handle, e.events[c.A])
	case opWait:
		return e.awaitStream(s, c)
	case opDone:
		done, err := e.device.Done(ctx, s.handle)
		return e.answer(c, flag(done), err)
	case opFindings:
		return e.executeCheck(s, c)
	case opExpect, opLaunchIfClean:
		return e.executeInSequence(s, c, payload)
	case opDestroyStream:
		delete(e.streams, c.Stream)
		// Finish its waits first, since they poll the stream.
		if err := e.device.Wait(ctx, s.handle); err != nil {
			return err
		}
		return e.device.DestroyStream(s.handle)
	}
	return ring.ErrCorrupt
}

// answerForDestroyed serves a goroutine that waits on a stream as another closes it.
func (e *executor) answerForDestroyed(c ring.Command) error {
	if c.Op == opWait || c.Op == opDone {
		return e.answer(c, flag(true), nil)
	}
	return driver.Errorf(driver.InvalidHandle, "a stream was closed while it was in use")
}

func (e *executor) executeOnDevice(c ring.Command) error {
	ctx := context.Background()
	event, known := e.events[c.A]
	switch c.Op {
	case opAlloc:
		ptr, err := e.device.Alloc(ctx, int(c.A))
		return e.answer(c, uint64(ptr), err)
	case opAllocFenced:
		ptr, err := e.device.AllocFenced(ctx, int(c.A))
		return e.answer(c, uint64(ptr), err)
	case opFree:
		return e.device.Free(driver.Ptr(c.A))
	case opAllow, opForbid:
		return e.executeCheck(nil, c)
	case opEndSequence:
		e.sequenceStopped = false
		return e.answer(c, 0, nil)
	case opNewEvent:
		event, err := e.device.NewEvent()
		e.events[c.A] = event
		return err
	case opDestroyEvent:
		delete(e.events, c.A)
		return e.device.DestroyEvent(event)
	case opWaitEvent:
		e.waits = append(e.waits, wait{request: c, since: time.Now()})
		return nil
	case opEventDone:
		done, err := e.eventDone(c.A)
		return e.answer(c, flag(done), err)
	case opElapsed:
		end, endKnown := e.events[c.B]
		if !known || !endKnown {
			return e.answer(c, 0, driver.InvalidHandle)
		}
		elapsed, err := e.device.Elapsed(ctx, event, end)
		return e.answer(c, uint64(elapsed), err)
	}
	return ring.ErrCorrupt
}

// answer replies to a request. A fault is not a reply: it is returned, and ends the service.
func (e *executor) answer(request ring.Command, result uint64, err error) error {
	if _, isFault := errors.AsType[*driver.Fault](err); isFault {
		return err
	}
	code, known := errors.AsType[driver.Code](err)
	if err != nil && !known {
		code = driver.Unknown
	}
	post(&e.ring.Slots[request.Slot], request.Value, uint64(code), result)
	return nil
}
