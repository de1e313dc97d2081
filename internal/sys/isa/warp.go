package isa

import (
	"cmp"

	"github.com/hiploader/hiploader/hip/driver"
)

// DefaultWarpSize is that of a CPU device or target that names none.
const DefaultWarpSize = 32

// WarpSize checks the warp size that was asked for. For 0 it returns the default.
func WarpSize(asked int) (int, error) {
	size := cmp.Or(asked, DefaultWarpSize)
	if size != 32 && size != 64 {
		return 0, driver.Errorf(driver.InvalidValue, "the CPU device's warp size is 32 or 64, not %d", size)
	}
	return size, nil
}
