package libcall

import (
	"context"
	"encoding/binary"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/cpu"
	"github.com/hiploader/hiploader/internal/device/hooks"
	"github.com/hiploader/hiploader/internal/guest/capi"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// buffers holds the memory of a function's arguments, for the rest of the process's life.
type buffers struct {
	onGPU bool
	// device is the library's own, so its memory is checked like any that the library allocates.
	// ordinary is a CPU device that runs nothing, and only puts guards round ordinary memory. Each is nil until it is needed.
	device, ordinary *hip.Device
	mirrors          []mirror
	snapshots        []snapshot
}

// snapshot is a buffer, and its copy from the moment that a timed call ended. The host judges
// the copy, so work that the function has left to a thread of its own counts for nothing.
type snapshot struct{ memory, copy *hip.Buffer[byte] }

// mirror is ordinary memory, and its copy on a GPU, through which the host writes and reads it.
type mirror struct {
	memory []byte
	copy   *hip.Buffer[byte]
}

// NewBuffer returns the address to pass to the function, and the one at which the host's device finds the contents.
func (b *buffers) NewBuffer(ctx context.Context, bytes int, host bool) (address, onDevice driver.Ptr, err error) {
	var buffer *hip.Buffer[byte]
	if !host || b.onGPU {
		if b.device, buffer, err = capi.NewArgument(ctx, bytes); err != nil {
			return 0, 0, err
		}
		if !host {
			return buffer.Ptr(), buffer.Ptr(), nil
		}
	}
	if b.ordinary == nil {
		open := func(context.Context) (driver.Device, error) { return cpu.Open(driver.Selection{Backend: driver.CPU}) }
		if b.ordinary, err = hip.New(ctx, open, hip.Options{Checked: true}); err != nil {
			return 0, 0, err
		}
	}
	memory, err := hip.Alloc[byte](ctx, b.ordinary, bytes)
	if err != nil {
		return 0, 0, err
	}
	if buffer == nil {
		return memory.Ptr(), memory.Ptr(), nil
	}
	b.mirrors = append(b.mirrors, mirror{dl.Bytes(uintptr(memory.Ptr()), bytes), buffer})
	return memory.Ptr(), buffer.Ptr(), nil
}

// NewSnapshot returns the address of a snapshot of a buffer. It is not for checked mode.
func (b *buffers) NewSnapshot(ctx context.Context, address driver.Ptr, bytes int) (_ driver.Ptr, err error) {
	var s snapshot
	if b.device, s.copy, err = capi.NewArgument(ctx, bytes); err != nil {
		return 0, err
	}
	s.memory = hooks.Borrow(b.device, address, bytes).(*hip.Buffer[byte])
	b.snapshots = append(b.snapshots, s)
	return s.copy.Ptr(), nil
}

func (b *buffers) takeSnapshots(ctx context.Context) error {
	for _, s := range b.snapshots {
		if !b.onGPU { // waking the device's thread would take longer
			copy(dl.Bytes(uintptr(s.copy.Ptr()), s.copy.Len()), dl.Bytes(uintptr(s.memory.Ptr()), s.memory.Len()))
		} else if err := s.copy.CopyFrom(s.memory); err != nil {
			return err
		}
	}
	if len(b.snapshots) == 0 {
		return nil
	}
	return b.device.Wait(ctx)
}

func (b *buffers) copyToHost(ctx context.Context) error {
	for _, m := range b.mirrors {
		if err := m.copy.DownloadTo(ctx, m.memory); err != nil {
			return err
		}
	}
	return nil
}

func (b *buffers) copyToDevice(ctx context.Context) error {
	if len(b.mirrors) == 0 {
		return nil
	}
	for _, m := range b.mirrors {
		if err := m.copy.Upload(ctx, m.memory); err != nil {
			return err
		}
	}
	return b.device.Wait(ctx)
}

// verify looks for writes just outside the buffers, by the function's own code or by kernels that a vendor's runtime launched.
func (b *buffers) verify(ctx context.Context, name string, args []Word) error {
	call := &driver.Launch{Function: &driver.Function{Label: name}}
	for _, arg := range args {
		call.Function.Offsets = append(call.Function.Offsets, uint32(len(call.Args)))
		call.Args = binary.LittleEndian.AppendUint64(call.Args, arg.Bits)
	}
	for _, dev := range []*hip.Device{b.device, b.ordinary} {
		if dev == nil {
			continue
		}
		if err := hooks.VerifyForeign(ctx, dev, call); err != nil {
			return err
		}
	}
	return nil
}
