package capi

import (
	"context"
	"unsafe"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/device/gpu"
	"github.com/hiploader/hiploader/internal/device/nvidia"
)

// NewArgument allocates device memory for the host to pass to a function. Native code can use it like any that
// hipMalloc gave, but cannot free it.
func NewArgument(ctx context.Context, bytes int) (*hip.Device, *hip.Buffer[byte], error) {
	rt := installed.Load()
	dev, err := rt.device()
	if err != nil {
		return nil, nil, err
	}
	buffer, err := hip.Alloc[byte](ctx, dev, bytes)
	if err != nil {
		return nil, nil, err
	}
	if dev.Info().Backend == hip.CPU && bytes > 0 {
		rt.remember(&region{base: uintptr(buffer.Ptr()), bytes: bytes, origin: fromArgument})
	}
	return dev, buffer, dev.Wait(ctx)
}

// Waiter returns a function that waits for every stream, with none of the look-ups and checks of [Synchronize], so that it can
// be timed. Errors are left for Synchronize. Both must run on the thread that calls into the library.
func Waiter() (wait func(), err error) {
	rt := installed.Load()
	if cuda := startedCUDA(); cuda != nil {
		return func() { _ = cuda.Synchronize.Do() }, cuda.ensureContext()
	}
	if rocm := startedROCm(); rocm != nil {
		return func() { _ = rocm.Synchronize.Do() }, nil
	}
	return func() {
		if dev := rt.opened.Load(); dev != nil {
			rt.keepFault(dev.Wait(forever))
		}
	}, nil
}

// ensureContext leaves the thread as a caller's own cudaMalloc would have, which code that uses the driver's API relies on.
func (c *cudaCalls) ensureContext() error {
	var current uintptr
	if c.Current.Do(uintptr(unsafe.Pointer(&current))) == 0 && current != 0 {
		return nil
	}
	vendor, err := nvidia.Load()
	if err != nil {
		return err
	}
	if current, err = vendor.Retain(0); err != nil { // the process sees only the chosen GPU
		return err
	}
	return gpu.Check(vendor, vendor.Select(), vendor.Select().Do(current))
}
