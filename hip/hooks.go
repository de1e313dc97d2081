package hip

import (
	"bytes"
	"context"
	"fmt"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/checked"
	"github.com/hiploader/hiploader/internal/device/hooks"
)

// init hands the project's own packages what is not public. Package hooks describes each function.
func init() {
	hooks.NewDevice = func(ctx context.Context, connect func(context.Context) (driver.Device, error), options any, internal hooks.Options) (any, error) {
		return newDevice(ctx, connect, options.(Options), internal)
	}
	hooks.Borrow = func(device any, ptr Ptr, bytes int) any {
		d := device.(*Device)
		b := &block{dev: d, conn: d.conn.Load(), ptr: ptr, bytes: bytes}
		return &Buffer[byte]{b.whole()}
	}
	hooks.Adopt = func(device any, handle uint64, description codeobject.Kernel) any {
		d := device.(*Device)
		k := newKernel(&Module{dev: d}, description)
		k.conn, k.function = d.conn.Load(), k.describe()
		k.function.Handle, k.function.MaxThreads, k.function.StaticShared = handle, d.info.MaxThreads, description.StaticShared
		return k
	}
	hooks.Pack = func(kernel any, args []any) (packed []byte, err error) {
		k := kernel.(*Kernel)
		err = k.module.dev.locked(context.Background(), nil, func(c *connection) error {
			defer func() { packed = bytes.Clone(k.packed) }()
			return k.pack(c, args)
		})
		return packed, err
	}
	hooks.VerifyForeign = func(ctx context.Context, device any, call *driver.Launch) error {
		d := device.(*Device)
		return d.locked(ctx, d.defaultStream, func(c *connection) error {
			return d.unlocked(func() error { return checked.VerifyForeign(ctx, c.Device, call) })
		})
	}
	hooks.Expire = func(device any, ptr driver.Ptr) { checked.Expire(device.(*Device).conn.Load().Device, ptr) }
	hooks.Foreign = func(device any) (*checked.Foreign, error) {
		return checked.NewForeign(device.(*Device).conn.Load().Device)
	}
	hooks.CallInOrder = func(stream any, function func()) error {
		s := stream.(*Stream)
		return s.dev.locked(context.Background(), s, func(c *connection) error {
			q, err := s.enqueue(c)
			if err != nil {
				return err
			}
			return c.Device.(driver.Caller).Call(q.handle, function)
		})
	}
	hooks.LaunchForeign = func(kernel, shape any, stream driver.Stream, args []byte, via hooks.Launcher) error {
		return kernel.(*Kernel).launchForeign(shape.(Shape), stream, args, via)
	}
}

func (k *Kernel) launchForeign(shape Shape, stream driver.Stream, args []byte, via hooks.Launcher) error {
	ctx := context.Background()
	return k.module.dev.locked(ctx, nil, func(c *connection) error {
		if err := k.bind(ctx, c); err != nil {
			return err
		}
		if len(args) != len(k.packed) {
			return driver.Errorf(driver.InvalidValue, "%s: expected %d bytes of arguments, given %d", k.Name(), len(k.packed), len(args))
		}
		l := &driver.Launch{Function: k.function, Stream: stream, Cooperative: shape.Cooperative, Args: args}
		if err := k.applyShape(c, &shape, l); err != nil {
			return fmt.Errorf("%s: %w", k.Name(), err)
		}
		return via(l, k.module.object.Image, func() error { return c.raw.Launch(l) })
	})
}
