package capi

import (
	"context"
	"errors"
	"fmt"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/guest/interpose"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// Synchronize waits for the work that native code has queued, through our headers
// or a vendor's runtime, and starts no runtime that the code did not. It
// returns a *hip.Fault for a device fault or for a refused launch that the code
// never asked about, or else why the code found no device.
//
// It must run on the thread that called into library, which is nil once closed.
func Synchronize(ctx context.Context, library *dl.Library) error {
	rt := installed.Load()
	if rt == nil {
		return errors.New("capi.Install has not been called")
	}
	if err := rt.wait(ctx); err != nil {
		return err
	}
	refusal := rt.takeUnchecked()
	if refusal == nil && library != nil {
		refusal = vendorRefusal(library)
	}
	if refusal == nil {
		return nil
	}
	return &hip.Fault{Kind: hip.DeviceError, Message: fmt.Sprintf("a launch was refused, and the code never asked for the last error: %v", refusal)}
}

func (rt *hipRuntime) wait(ctx context.Context) error {
	if err := rt.stickyError(); err != nil {
		return err
	}
	if err := waitForCUDA(); err != nil {
		return err
	}
	if err := waitForROCm(); err != nil {
		return err
	}
	// On a GPU the waits above have covered the device, whose streams a reset by the code may have destroyed.
	if dev := rt.opened.Load(); dev != nil && dev.Info().Backend == hip.CPU {
		return dev.Wait(ctx)
	}
	return nil
}

// launchRefused records a <<<>>> launch that CUDA's runtime refused.
func launchRefused(code int32, message uintptr) error {
	return launchError{driver.Errorf(driver.Code(code), "%s", dl.GoString(message))}
}

// beforeReset saves the fault that a reset of CUDA's context would hide. It
// returns 1 if the reset must be skipped, since our device lives in that context.
func (rt *hipRuntime) beforeReset() plainResult {
	interpose.SkipReset()
	if fault, ok := errors.AsType[*hip.Fault](waitForCUDA()); ok {
		_ = rt.setSticky(fault)
	}
	if rt.opened.Load() != nil {
		return 1
	}
	return 0
}
