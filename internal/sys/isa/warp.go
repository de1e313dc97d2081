package isa

import (
	"cmp"

	"github.com/hiploader/hiploader/hip/driver"
)

// DefaultWarpSize is that of a CPU device or target that names none.
const DefaultWarpSize = 32

// WarpSize is the one asked for, or for 0 the default.
func WarpSize(asked int) (int, error) {
	size := cmp.Or(asked, DefaultWarpSize)
	if size != 32 && size != 64 {
		return 0, driver.Errorf(driver.InvalidValue, "the CPU device's warp size is 32 or 64, not %d", size)
	}
	return size, nil
}
