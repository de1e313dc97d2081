package gpu

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"unsafe"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// A function's attributes, on whose numbers the vendors agree.
const (
	AttributeMaxThreads   = 0
	AttributeStaticShared = 1
	AttributeLocalBytes   = 3
	AttributeRegisters    = 4
)

func (d *device) Load(_ context.Context, image []byte) (driver.Module, error) {
	// PTX must end in a NUL, and HIP reads the image again when a kernel is first used.
	kept := slices.Concat(image, []byte{0})
	var module uintptr
	err := d.withContext(func() error {
		err := d.do(d.calls.Load, uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(&kept[0])))
		if code, refused := errors.AsType[driver.Code](err); refused {
			if why := d.vendor.ExplainLoad(kept, code); why != "" {
				return driver.Errorf(code, "%v: %s", err, why)
			}
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	var prints int32
	if codeobject.Prints(image) {
		prints = 1
	}
	d.printing.Add(prints)
	d.track(d.calls.Load, module, func() error {
		d.printing.Add(-prints)
		defer runtime.KeepAlive(kept)
		return d.do(d.calls.Unload, module)
	})
	return driver.Module(module), nil
}

func (d *device) Prints() bool { return d.printing.Load() > 0 }

func (d *device) Unload(_ context.Context, m driver.Module) error {
	// A graph's nodes still name the last kernels that ran through it.
	err := d.withContext(func() error {
		d.dropGraphs(anyStream)
		return nil
	})
	plain := d.checks.Load().unloading(m)
	return errors.Join(err, d.release(d.calls.Load, uintptr(m)), d.release(d.calls.Load, uintptr(plain)))
}

func (d *device) Resolve(_ context.Context, m driver.Module, f *driver.Function) error {
	return d.withContext(func() error {
		var handle uintptr
		if err := d.do(d.calls.Function, uintptr(unsafe.Pointer(&handle)), uintptr(m), uintptr(unsafe.Pointer(dl.CString(f.Name)))); err != nil {
			return err
		}
		var threads, shared, local, registers int32
		if err := errors.Join(
			d.do(d.calls.Attribute, uintptr(unsafe.Pointer(&threads)), AttributeMaxThreads, handle),
			d.do(d.calls.Attribute, uintptr(unsafe.Pointer(&shared)), AttributeStaticShared, handle),
			d.do(d.calls.Attribute, uintptr(unsafe.Pointer(&local)), AttributeLocalBytes, handle),
			d.do(d.calls.Attribute, uintptr(unsafe.Pointer(&registers)), AttributeRegisters, handle),
		); err != nil {
			return err
		}
		f.Handle, f.MaxThreads, f.StaticShared = uint64(handle), int(threads), int(shared)
		f.Registers, f.LocalBytes = int(registers), int(local)
		d.checks.Load().resolved(m, f)
		return d.vendor.AllowShared(handle, d.info.MaxShared-f.StaticShared)
	})
}

func (d *device) Global(_ context.Context, m driver.Module, lowered string) (p driver.Ptr, bytes int, err error) {
	if p, bytes, err = d.global(m, lowered); err == nil {
		d.checks.Load().foundGlobal(m, p, bytes)
	}
	return p, bytes, err
}

func (d *device) global(m driver.Module, lowered string) (p driver.Ptr, bytes int, err error) {
	err = d.call(d.calls.Global, uintptr(unsafe.Pointer(&p)), uintptr(unsafe.Pointer(&bytes)), uintptr(m), uintptr(unsafe.Pointer(dl.CString(lowered))))
	return p, bytes, err
}

func (d *device) Occupancy(_ context.Context, f *driver.Function, threads, sharedBytes int) (int, error) {
	var blocks int32
	err := d.call(d.calls.Occupancy, uintptr(unsafe.Pointer(&blocks)), uintptr(f.Handle), uintptr(threads), uintptr(sharedBytes))
	return int(blocks), err
}
