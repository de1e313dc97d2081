package capi

import (
	"errors"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

const (
	attachGlobal, attachHost, attachSingle = 1, 2, 4

	allHostAllocFlags    = 0x7
	allHostRegisterFlags = 0xb
)

func (f *face) allocate(out *uintptr, bytes uint, from origin, flags uint32) error {
	dev, err := f.cpu()
	if err != nil {
		return err
	}
	if err := put(out, 0); err != nil || bytes == 0 {
		return err
	}
	if bytes > uint(dev.Info().MemoryBytes) {
		return driver.OutOfMemory
	}
	r := &region{bytes: int(bytes), origin: from, flags: flags}
	if from == fromHostAlloc {
		err = r.allocateOnHost(dev)
	} else {
		err = r.allocateOnDevice(dev)
	}
	if err != nil {
		return err
	}
	f.remember(r)
	return put(out, r.base)
}

func (r *region) allocateOnHost(dev *hip.Device) error {
	pinned, err := hip.AllocHost[byte](forever, dev, r.bytes)
	if err == nil {
		r.base, r.release = dl.Address(pinned.Data), func() error { return pinned.Free(forever) }
	}
	return err
}

// Managed memory is device memory, so that checked mode guards it too.
func (r *region) allocateOnDevice(dev *hip.Device) error {
	buffer, err := hip.Alloc[byte](forever, dev, r.bytes)
	if err != nil {
		return err
	}
	r.base, r.release = uintptr(buffer.Ptr()), buffer.Free
	if r.origin == fromMallocManaged {
		clear(dl.Bytes(r.base, r.bytes)) // nothing promises it, but GPUs do it and programs rely on it
	}
	return nil
}

func (f *face) malloc(out *uintptr, bytes uint) error { return f.allocate(out, bytes, fromMalloc, 0) }

func (f *face) mallocPitch(out *uintptr, pitch *uint, width, height uint) error {
	rounded := sum(1, width, driver.Alignment-1) &^ (driver.Alignment - 1)
	if err := put(pitch, rounded); err != nil {
		return err
	}
	return f.malloc(out, sum(rounded, height, 0))
}

func (f *face) mallocManaged(out *uintptr, bytes uint, flags uint32) error {
	if flags != attachGlobal && flags != attachHost {
		return driver.InvalidValue
	}
	return f.allocate(out, bytes, fromMallocManaged, flags)
}

func (f *face) hostAlloc(out *uintptr, bytes uint, flags uint32) error {
	if flags&^allHostAllocFlags != 0 {
		return driver.InvalidValue
	}
	return f.allocate(out, bytes, fromHostAlloc, flags)
}

func (f *face) hostRegister(address uintptr, bytes uint, flags uint32) error {
	if _, err := f.cpu(); err != nil {
		return err
	}
	if address == 0 || int(bytes) <= 0 || flags&^allHostRegisterFlags != 0 {
		return driver.InvalidValue
	}
	if f.regionAt(address) != nil || f.regionAt(address+uintptr(bytes)-1) != nil {
		return alreadyRegistered
	}
	f.remember(&region{base: address, bytes: int(bytes), origin: fromHostRegister, flags: flags})
	return nil
}

func (f *face) hostUnregister(address uintptr) error {
	if address == 0 {
		return driver.InvalidValue
	}
	if f.forget(address, fromHostRegister) == nil {
		return notRegistered
	}
	return f.synchronize()
}

func (f *face) deallocate(address uintptr, origins ...origin) error {
	if address == 0 {
		return nil
	}
	r := f.forget(address, origins...)
	if r == nil {
		return driver.InvalidValue
	}
	return r.release()
}

func (f *face) free(address uintptr) error {
	dev, err := f.cpu()
	if err == nil {
		err = dev.Wait(forever)
	}
	return errors.Join(err, f.deallocate(address, fromMalloc, fromMallocManaged))
}

func (f *face) freeHost(address uintptr) error { return f.deallocate(address, fromHostAlloc) }

// uncaptured checks the stream of a call that a graph cannot hold.
func (f *face) uncaptured(h handle) error {
	s, err := f.stream(h)
	if err != nil {
		return err
	}
	return f.interruptCaptures(s.is, driver.NotSupported)
}

func (f *face) mallocAsync(out *uintptr, bytes uint, stream handle) error {
	if err := f.uncaptured(stream); err != nil {
		return err
	}
	return f.malloc(out, bytes)
}

// A buffer's memory is not used again until the work queued before Free has finished.
func (f *face) freeAsync(address uintptr, stream handle) error {
	if err := f.uncaptured(stream); err != nil {
		return err
	}
	return f.deallocate(address, fromMalloc)
}

const hostOrdinal = -1

// hint checks advice about memory that never moves.
func (f *face) hint(address uintptr, bytes uint, device int32) error {
	if device != hostOrdinal {
		if _, err := f.ordinal(device); err != nil {
			return err
		}
	}
	if !f.deviceRegionAt(address).holds(address, bytes) {
		return driver.InvalidValue
	}
	return nil
}

func (f *face) prefetch(address uintptr, bytes uint, device int32, stream handle) error {
	if _, err := f.stream(stream); err != nil {
		return err
	}
	return f.hint(address, bytes, device)
}

func (f *face) advise(address uintptr, bytes uint, advice uint32, device int32) error {
	const firstAdvice, lastAdvice = 1, 6
	if advice < firstAdvice || advice > lastAdvice {
		return driver.InvalidValue
	}
	return f.hint(address, bytes, device)
}

func (f *face) attach(stream handle, address uintptr, bytes uint, flags uint32) error {
	if flags != attachGlobal && flags != attachHost && flags != attachSingle {
		return driver.InvalidValue
	}
	return f.prefetch(address, bytes, 0, stream)
}

const (
	defaultPool      = handleTag // no registry gives it out
	releaseThreshold = 4
)

func (f *face) defaultMemPool(out *handle, device int32) error {
	if _, err := f.ordinal(device); err != nil {
		return err
	}
	return put(out, defaultPool)
}

func (s *settings) poolSetAttribute(pool handle, attribute int32, value *uint64) error {
	if pool != defaultPool || attribute != releaseThreshold || value == nil {
		return driver.InvalidValue
	}
	s.releaseThreshold.Store(*value)
	return nil
}

func (s *settings) poolGetAttribute(pool handle, attribute int32, out *uint64) error {
	if pool != defaultPool || attribute != releaseThreshold {
		return driver.InvalidValue
	}
	return put(out, s.releaseThreshold.Load())
}
