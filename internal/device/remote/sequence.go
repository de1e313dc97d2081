package remote

import (
	"bytes"
	"context"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/ring"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// This file has both ends of package checked's sequencer, which spares each small launch on the CPU device a round trip.

// CanSequence is true only of the CPU device with checks.
func (c *client) CanSequence() bool { return c.ring.NoFindings() && c.info.Backend == driver.CPU }

func (c *client) Expect(s driver.Stream, at driver.Ptr, want []byte) error {
	return c.push(ring.Command{Op: opExpect, Stream: uint32(s), A: uint64(at)}, want)
}

func (c *client) LaunchIfClean(l *driver.Launch) error { return c.launch(opLaunchIfClean, l) }

// EndSequence takes the count from the shared memory, which outlives a plugin that one of the launches has crashed.
func (c *client) EndSequence(ctx context.Context) (begun int, err error) {
	_, err = c.call(ctx, ring.Command{Op: opEndSequence})
	before := c.sequenced
	c.sequenced = c.ring.Sequenced.Load()
	return int(c.sequenced - before), err
}

// executeInSequence comes after the stream's batch has been run, or left to run.
func (e *executor) executeInSequence(s *stream, c ring.Command, payload []byte) error {
	done, err := e.device.Done(context.Background(), s.handle)
	switch {
	case e.sequenceStopped:
	case !done, !e.ring.NoFindings():
		e.sequenceStopped = true
	case c.Op == opExpect:
		e.sequenceStopped = !bytes.Equal(dl.Bytes(uintptr(c.A), len(payload)), payload)
	default:
		e.ring.Sequenced.Add(1)
		return e.batch(s, c, payload)
	}
	return err
}
