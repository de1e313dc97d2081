package capi

import (
	"errors"
	"structs"
	"unsafe"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/hooks"
	"github.com/hiploader/hiploader/internal/guest/interpose"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// launchParams is hiploaderLaunchParams.
type launchParams struct {
	_           structs.HostLayout
	kernel      handle
	grid, block hip.Dim3
	sharedBytes uint
	args        *uintptr
	extra       *[5]uintptr
}

// launchCall says which call asked for a launch.
type launchCall uint32

const (
	viaModule launchCall = 1 << iota
	cooperative
	silent
	onCUDAStream
)

func (c launchCall) is(flag launchCall) bool { return c&flag != 0 }

func (rt *hipRuntime) launch(p *launchParams, stream handle, call launchCall) error {
	var err error
	if call.is(onCUDAStream) {
		err = rt.launchOnCUDAStream(p, stream, call)
	} else {
		err = rt.launchOnCPU(p, stream, call)
	}
	if err != nil && call.is(silent) {
		return launchError{err}
	}
	return err
}

func (rt *hipRuntime) launchOnCPU(p *launchParams, stream handle, call launchCall) error {
	launching, err := rt.launching(p, call)
	if err != nil {
		return err
	}
	return rt.enqueue(stream, launching)
}

func (rt *hipRuntime) launchOnCUDAStream(p *launchParams, stream handle, call launchCall) error {
	if _, err := rt.deviceOf(hip.NVIDIA); err != nil {
		return err
	}
	l, err := rt.prepare(p, call)
	if err != nil {
		return err
	}
	return l.refusal(hooks.LaunchForeign(l.kernel.Kernel, l.shape, driver.Stream(max(stream, legacyStream)), l.args, interpose.LaunchModuleKernel))
}

func (rt *hipRuntime) launching(p *launchParams, call launchCall) (operation, error) {
	if _, err := rt.cpu(); err != nil {
		return nil, err
	}
	l, err := rt.prepare(p, call)
	if err != nil {
		return nil, err
	}
	return func(s *hip.Stream) error { return l.refusal(l.kernel.LaunchPacked(l.shape.On(s), l.args)) }, nil
}

// preparedLaunch is a validated launch with its own copy of the arguments.
type preparedLaunch struct {
	kernel *kernel
	shape  hip.Shape
	args   []byte
	call   launchCall
}

func (rt *hipRuntime) prepare(p *launchParams, call launchCall) (*preparedLaunch, error) {
	k, err := rt.kernel(p.kernel)
	if call.is(viaModule) && errors.Is(err, invalidDeviceFunction) {
		err = driver.InvalidHandle
	}
	if err != nil {
		return nil, err
	}
	// To package hip, a Y or Z of zero is 1.
	if min(p.grid.X, p.grid.Y, p.grid.Z, p.block.X, p.block.Y, p.block.Z) == 0 {
		code := driver.InvalidConfiguration
		if call.is(viaModule) {
			code = driver.InvalidValue
		}
		return nil, driver.Errorf(code, "%s: a dimension is zero in a grid of %d,%d,%d and a block of %d,%d,%d",
			k.Name(), p.grid.X, p.grid.Y, p.grid.Z, p.block.X, p.block.Y, p.block.Z)
	}
	args, err := k.pack(p)
	shape := hip.Shape{Grid: p.grid, Block: p.block, SharedBytes: int(p.sharedBytes), Cooperative: call.is(cooperative)}
	return &preparedLaunch{kernel: k, shape: shape, args: args, call: call}, err
}

// refusal returns the code with which HIP 7 refuses a launch made through this call.
func (l *preparedLaunch) refusal(err error) error {
	if err == nil {
		return nil
	}
	misshapen := errors.Is(err, driver.InvalidConfiguration)
	grid, most := l.shape.Grid, l.kernel.dev.Info().MaxGrid
	gridTooLarge := misshapen && (grid.X > most.X || grid.Y > most.Y || grid.Z > most.Z)
	sharedTooLarge := errors.Is(err, driver.InvalidValue) && uint(l.shape.SharedBytes) > uint(l.kernel.Limits().DynamicShared)
	switch {
	case l.call.is(cooperative) && (sharedTooLarge || gridTooLarge && !l.call.is(viaModule)):
		return driver.Errorf(driver.CooperativeTooLarge, "%v", err)
	case !l.call.is(cooperative) && l.call.is(viaModule) && misshapen:
		return driver.Errorf(driver.InvalidValue, "%v", err)
	}
	return err
}

// pack lays out arguments that came as an array of pointers, or as one buffer.
func (k *kernel) pack(p *launchParams) ([]byte, error) {
	packed := make([]byte, k.argBytes)
	switch {
	case p.args != nil && p.extra != nil:
		return nil, driver.Errorf(driver.InvalidValue, "%s: arguments were given both as a list and as a buffer", k.Name())
	case p.extra != nil:
		return packed, k.unwrap(packed, p.extra)
	case p.args == nil && len(k.Params()) > 0:
		return nil, driver.Errorf(driver.InvalidValue, "%s: expected %d arguments, given none", k.Name(), len(k.Params()))
	}
	for i, address := range unsafe.Slice(p.args, len(k.Params())) {
		param := &k.Params()[i]
		if address == 0 {
			return nil, driver.Errorf(driver.InvalidValue, "%s: the address of argument %d is null", k.Name(), i+1)
		}
		copy(packed[param.Offset:], dl.Bytes(address, param.Size))
	}
	return packed, nil
}

func (k *kernel) unwrap(packed []byte, extra *[5]uintptr) error {
	const bufferPointer, bufferSize, hipEnd, cudaEnd = 1, 2, 3, 0
	var buffer, size uintptr
	next := 0
	for ; next < len(extra)-1 && (extra[next] == bufferPointer || extra[next] == bufferSize); next += 2 {
		if extra[next] == bufferPointer {
			buffer = extra[next+1]
		} else {
			size = extra[next+1]
		}
	}
	if extra[next] != hipEnd && extra[next] != cudaEnd || len(packed) > 0 && (buffer == 0 || size == 0) {
		return driver.Errorf(driver.InvalidValue, "%s: extra must give a buffer and its size, and then end", k.Name())
	}
	if len(packed) == 0 {
		return nil
	}
	if given := *dl.Pointer[uint](size); given < uint(len(packed)) {
		return driver.Errorf(driver.InvalidValue, "%s: expected %d bytes of arguments, given %d", k.Name(), len(packed), given)
	}
	copy(packed, dl.Bytes(buffer, len(packed)))
	return nil
}
