package capi

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/cpu"
	"github.com/hiploader/hiploader/internal/device/hooks"
	"github.com/hiploader/hiploader/internal/guest/callsite"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

const (
	attachGlobal, attachHost, attachSingle = 1, 2, 4

	numaUser, bothCoherences = 0x20000000, 0xc0000000 // only HIP has these

	allHostAllocFlags    = 0x7
	allHostMallocFlags   = allHostAllocFlags | numaUser | bothCoherences
	allHostRegisterFlags = 0xf
)

func (rt *hipRuntime) allocate(out *uintptr, bytes uint, from origin, flags uint32) error {
	dev, err := rt.cpu()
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
	rt.remember(r)
	rt.awaitSite(func(site callsite.Site) { rt.allocatedAt.Store(r.base, site) })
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

func (rt *hipRuntime) malloc(out *uintptr, bytes uint) error {
	return rt.allocate(out, bytes, fromMalloc, 0)
}

func (rt *hipRuntime) mallocPitch(out *uintptr, pitch *uint, width, height uint) error {
	rounded := sum(1, width, driver.Alignment-1) &^ (driver.Alignment - 1)
	if err := put(pitch, rounded); err != nil {
		return err
	}
	return rt.malloc(out, sum(rounded, height, 0))
}

func (rt *hipRuntime) mallocManaged(out *uintptr, bytes uint, flags uint32) error {
	if flags != attachGlobal && flags != attachHost {
		return driver.InvalidValue
	}
	return rt.allocate(out, bytes, fromMallocManaged, flags)
}

func (rt *hipRuntime) hostAlloc(out *uintptr, bytes uint, flags uint32) error {
	if flags&^allHostAllocFlags != 0 {
		return driver.InvalidValue
	}
	return rt.hostMalloc(out, bytes, flags)
}

func (rt *hipRuntime) hostMalloc(out *uintptr, bytes uint, flags uint32) error {
	if flags&^allHostMallocFlags != 0 || flags&bothCoherences == bothCoherences {
		return driver.InvalidValue
	}
	return rt.allocate(out, bytes, fromHostAlloc, flags)
}

func (rt *hipRuntime) hostRegister(address uintptr, bytes uint, flags uint32) error {
	if _, err := rt.cpu(); err != nil {
		return err
	}
	if address == 0 || int(bytes) <= 0 || address+uintptr(bytes) < address || flags&^allHostRegisterFlags != 0 {
		return driver.InvalidValue
	}
	// Syncing does nothing here, but fails unless every page is mapped.
	inPage := address % uintptr(os.Getpagesize())
	if _, _, errno := unix.Syscall(unix.SYS_MSYNC, address-inPage, inPage+uintptr(bytes), unix.MS_ASYNC); errno == unix.ENOMEM {
		return driver.InvalidValue
	}
	if !rt.rememberIfVacant(&region{base: address, bytes: int(bytes), origin: fromHostRegister, flags: flags}) {
		return alreadyRegistered
	}
	cpu.Register(address, int(bytes))
	return nil
}

func (rt *hipRuntime) hostUnregister(address uintptr) error {
	if address == 0 {
		return driver.InvalidValue
	}
	if rt.forget(address, fromHostRegister) == nil {
		return notRegistered
	}
	defer cpu.Unregister(address)
	return rt.synchronize()
}

func (rt *hipRuntime) deallocate(address uintptr, origins ...origin) error {
	if address == 0 {
		return nil
	}
	r := rt.forget(address, origins...)
	if r == nil {
		return driver.InvalidValue
	}
	return r.release()
}

func (rt *hipRuntime) free(address uintptr) error {
	return rt.freeWhenIdle(address, fromMalloc, fromMallocManaged)
}

func (rt *hipRuntime) freeHost(address uintptr) error { return rt.freeWhenIdle(address, fromHostAlloc) }

// freeWhenIdle also waits afterwards, since checked mode queues a last look at the buffer.
func (rt *hipRuntime) freeWhenIdle(address uintptr, origins ...origin) error {
	dev, err := rt.cpu()
	if err == nil {
		err = dev.Wait(forever)
	}
	if err = errors.Join(err, rt.deallocate(address, origins...)); err != nil {
		return err
	}
	return dev.Wait(forever)
}

// uncaptured fails if the stream is being captured, for calls that a graph cannot record.
func (rt *hipRuntime) uncaptured(h handle) error {
	s, err := rt.stream(h)
	if err != nil {
		return err
	}
	return rt.interruptCaptures(s.is, driver.NotSupported)
}

func (rt *hipRuntime) mallocAsync(out *uintptr, bytes uint, stream handle) error {
	if err := rt.uncaptured(stream); err != nil {
		return err
	}
	return rt.malloc(out, bytes)
}

// A buffer's memory is not used again until the work queued before Free has finished. But checked mode
// lets no kernel use it once this stream has reached the call.
func (rt *hipRuntime) freeAsync(address uintptr, stream handle) error {
	if err := rt.uncaptured(stream); err != nil {
		return err
	}
	if dev := rt.opened.Load(); dev.Sanitize() != driver.SanitizeOff {
		if err := rt.enqueue(stream, inBackground(func() { hooks.Expire(dev, driver.Ptr(address)) })); err != nil {
			return err
		}
	}
	return rt.deallocate(address, fromMalloc)
}

const hostOrdinal = -1

// hint only validates a prefetch or advice, since memory never migrates here.
func (rt *hipRuntime) hint(address uintptr, bytes uint, device int32) error {
	if device != hostOrdinal {
		if _, err := rt.ordinal(device); err != nil {
			return err
		}
	}
	if r := rt.deviceRegionAt(address); bytes == 0 || !r.holds(address, bytes) || r.origin == fromMalloc {
		return driver.InvalidValue
	}
	return nil
}

func (rt *hipRuntime) prefetch(address uintptr, bytes uint, device int32, stream handle) error {
	if _, err := rt.stream(stream); err != nil {
		return err
	}
	return rt.hint(address, bytes, device)
}

func (rt *hipRuntime) advise(address uintptr, bytes uint, advice uint32, device int32) error {
	const firstAdvice, lastAdvice, setCoarseGrain, unsetCoarseGrain = 1, 6, 100, 101
	if (advice < firstAdvice || advice > lastAdvice) && advice != setCoarseGrain && advice != unsetCoarseGrain {
		return driver.InvalidValue
	}
	return rt.hint(address, bytes, device)
}

func (rt *hipRuntime) attach(stream handle, address uintptr, bytes uint, flags uint32) error {
	if _, err := rt.stream(stream); err != nil {
		return err
	}
	r := rt.deviceRegionAt(address)
	whole := r != nil && (r.origin == fromMallocManaged || r.origin == fromLibrary) && (bytes == 0 || bytes == uint(r.bytes))
	if !whole || flags != attachGlobal && flags != attachHost && (flags != attachSingle || stream == 0) {
		return driver.InvalidValue
	}
	return nil
}
