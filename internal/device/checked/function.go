package checked

import (
	"context"

	"github.com/hiploader/hiploader/hip/driver"
)

// VerifyForeign verifies the buffers among the arguments of a host function, as if that had been launched. Its work
// must have finished. A device that is not in checked mode has nothing to verify.
func VerifyForeign(ctx context.Context, dev driver.Device, call *driver.Launch) error {
	if d, ok := dev.(foreignVerifier); ok {
		return d.verifyForeign(ctx, call)
	}
	return nil
}

type foreignVerifier interface {
	verifyForeign(context.Context, *driver.Launch) error
}

func (d *device) verifyForeign(ctx context.Context, call *driver.Launch) error {
	return d.afterVerifying(ctx, noStream, func(ctx context.Context) error {
		d.pending = call
		d.launches++
		return d.verifyPending(ctx)
	})
}
