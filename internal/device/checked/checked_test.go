package checked

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/cpu"
)

// repeater gives every caller the first allocation, as a plugin with a spoilt reply could.
type repeater struct {
	driver.Device
	first driver.Ptr
}

func (r *repeater) AllocFenced(ctx context.Context, bytes int) (_ driver.Ptr, err error) {
	if r.first == 0 {
		r.first, err = r.Device.AllocFenced(ctx, bytes)
	}
	return r.first, err
}

func TestMemoryGivenOutTwiceIsAFault(t *testing.T) {
	inner, err := cpu.Open(driver.Selection{})
	require.NoError(t, err)
	d, err := New(t.Context(), &repeater{Device: inner}, Options{})
	require.NoError(t, err)
	defer d.Close()

	_, err = d.Alloc(t.Context(), 1)
	require.NoError(t, err)
	_, err = d.Alloc(t.Context(), 1)
	var fault *driver.Fault
	require.ErrorAs(t, err, &fault)
	require.Equal(t, driver.Protocol, fault.Kind)
}
