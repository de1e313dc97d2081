package remote

import (
	"context"
	_ "embed"
	"encoding/binary"
	"errors"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/ring"
	"github.com/hiploader/hiploader/internal/sys/round"
)

//go:embed transfers.ptx
var transfersPTX []byte

// The driver's own calls are quicker for more than this.
const (
	maxBatchedUpload = 512
	maxBatchedCopy   = 16 << 10
	maxBatchedFill   = 4 << 20

	// worthLoading is how many batches transfers must have cut short, since loading PTX compiles it.
	worthLoading = 256

	flagOffset = 24 // among the transfer kernel's arguments
)

// transfers lets a small upload, copy or fill join a batch on an NVIDIA GPU, as one more kernel.
type transfers struct {
	missed           int // transfers that came before the kernels were loaded
	tried, loaded    bool
	transfer, upload driver.Function
}

// loadTransfers waits for a moment when the device is idle, since a load may wait for running kernels.
func (e *executor) loadTransfers() {
	t, ctx := e.transfers, context.Background()
	if t == nil || t.tried || t.missed < worthLoading {
		return
	}
	for _, s := range e.streams {
		if done, _ := e.device.Done(ctx, s.handle); !done { // the next command meets any fault
			return
		}
	}
	t.transfer = driver.Function{Name: "transfer", Label: "a copy or fill", Offsets: []uint32{0, 8, 16, 20, flagOffset, flagOffset + 8}}
	t.upload = driver.Function{Name: "upload", Label: "an upload", Offsets: []uint32{0, 8, 16}}
	module, err := e.device.Load(ctx, transfersPTX)
	t.tried, t.loaded = true, err == nil && errors.Join(e.device.Resolve(ctx, module, &t.transfer), e.device.Resolve(ctx, module, &t.upload)) == nil
}

// batchTransfer reports whether it added the command to the stream's batch. It never begins one.
func (e *executor) batchTransfer(s *stream, c ring.Command, payload []byte) bool {
	t := e.transfers
	small := c.Op == opUpload && len(payload) > 0 && len(payload) <= maxBatchedUpload ||
		c.Op == opFill && c.C > 0 && c.C <= maxBatchedFill ||
		c.Op == opCopy && c.C > 0 && c.C <= maxBatchedCopy && (c.A+c.C <= c.B || c.B+c.C <= c.A)
	if t == nil || !small || len(s.batch) == 0 {
		return false
	}
	if !t.loaded {
		t.missed++
		return false
	}
	const threads, bytesPerThread = 256, 16
	l := driver.Launch{Stream: s.handle, Grid: driver.Dim3{X: 1, Y: 1, Z: 1}, Block: driver.Dim3{X: threads, Y: 1, Z: 1}}
	start, order := len(s.args), binary.NativeEndian
	s.args = order.AppendUint64(s.args, c.A)
	if c.Op == opUpload {
		s.args = append(order.AppendUint64(s.args, uint64(len(payload))), payload...)
		s.args = append(s.args, make([]byte, maxBatchedUpload-len(payload))...)
		l.Function, l.Block.X = &t.upload, uint32(len(payload))
	} else { // a fill's B is zero
		s.args = order.AppendUint32(order.AppendUint32(order.AppendUint64(s.args, c.B), uint32(c.C)), c.Value&0xff*0x01010101)
		s.args = order.AppendUint32(order.AppendUint64(s.args, 0), 0) // no flag yet
		l.Function, l.Grid.X = &t.transfer, uint32(round.Units(int(c.C), threads*bytesPerThread))
	}
	l.Args = s.args[start:]
	s.batch = append(s.batch, l)
	return true
}

// signalFromBatch has a transfer that ends the batch answer the wait too, as after a small download. It
// reports whether there was one, of a single block.
func (e *executor) signalFromBatch(s *stream, request ring.Command) bool {
	if e.transfers == nil || len(s.batch) == 0 || e.prints() || len(s.records) > 0 {
		return false
	}
	last := &s.batch[len(s.batch)-1]
	if last.Function != &e.transfers.transfer || last.Grid.X != 1 {
		return false
	}
	binary.NativeEndian.PutUint64(last.Args[flagOffset:], uint64(e.flagOf(request)))
	binary.NativeEndian.PutUint32(last.Args[flagOffset+8:], request.Value)
	return true
}
