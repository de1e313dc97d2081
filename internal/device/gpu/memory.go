package gpu

import (
	"context"
	"errors"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// RegisterMapped is the flag that maps registered memory into the device.
const RegisterMapped = 2

// stagedBytes is the most that a driver uploads without waiting for the stream.
const stagedBytes = 64 << 10

func (d *device) Alloc(_ context.Context, bytes int) (driver.Ptr, error) {
	ptr, err := d.create(d.calls.Alloc, uintptr(bytes), d.calls.Free)
	return driver.Ptr(ptr), err
}

func (d *device) Free(p driver.Ptr) error { return d.release(d.calls.Alloc, uintptr(p)) }

func (d *device) Pin(memory []byte) (driver.Ptr, error) {
	address := dl.Address(memory)
	if err := d.call(d.calls.Register, address, uintptr(len(memory)), RegisterMapped); err != nil {
		return 0, err
	}
	var ptr driver.Ptr
	err := d.call(d.calls.DevicePointer, uintptr(unsafe.Pointer(&ptr)), address, 0)
	if err == nil {
		err = d.Allow(ptr, len(memory))
	}
	d.track(d.calls.Register, address, func() error { return errors.Join(d.Forbid(ptr), d.do(d.calls.Unregister, address)) })
	return ptr, err
}

func (d *device) Unpin(memory []byte) error {
	return d.release(d.calls.Register, dl.Address(memory))
}

// AllocHost maps the memory itself, so that it can outlive the device.
func (d *device) AllocHost(_ context.Context, bytes int) (driver.HostMemory, error) {
	memory, err := unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return driver.HostMemory{}, driver.Errorf(driver.OutOfMemory, "mapping %d bytes of host memory: %v", bytes, err)
	}
	ptr, err := d.Pin(memory)
	if err != nil {
		return driver.HostMemory{}, errors.Join(err, unix.Munmap(memory))
	}
	return driver.HostMemory{Bytes: memory, Ptr: ptr}, nil
}

func (d *device) FreeHost(m driver.HostMemory) error {
	err := d.Unpin(m.Bytes)
	if _, isFault := errors.AsType[*driver.Fault](err); isFault {
		err = nil
	}
	return errors.Join(err, unix.Munmap(m.Bytes))
}

func (d *device) Upload(ctx context.Context, s driver.Stream, dst driver.Ptr, src []byte) error {
	// The vendor's call would block behind earlier work, and ctx could not end it.
	if len(src) > stagedBytes && ctx.Done() != nil {
		if err := d.Wait(ctx, s); err != nil {
			return err
		}
	}
	defer runtime.KeepAlive(src) // src came through an interface, so it is on the heap and does not move
	return d.callQuickly(d.calls.Upload, uintptr(dst), dl.Address(src), uintptr(len(src)), uintptr(s))
}

func (d *device) Download(ctx context.Context, s driver.Stream, dst []byte, src driver.Ptr) error {
	if ctx.Done() != nil {
		if err := d.Wait(ctx, s); err != nil {
			return err
		}
	}
	if err := d.call(d.calls.Download, uintptr(unsafe.Pointer(&dst[0])), uintptr(src), uintptr(len(dst)), uintptr(s)); err != nil {
		return err
	}
	return d.synchronize(d.calls.WaitStream, uintptr(s))
}

func (d *device) Copy(s driver.Stream, dst, src driver.Ptr, bytes int) error {
	return d.withContext(func() error { return d.vendor.Copy(dst, src, bytes, s) })
}

func (d *device) Fill(s driver.Stream, dst driver.Ptr, value byte, bytes int) error {
	return d.call(d.calls.Fill, uintptr(dst), uintptr(value), uintptr(bytes), uintptr(s))
}
