package crash

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
)

func TestROCmsAbortsAreDeviceFaults(t *testing.T) {
	const (
		page  = "Memory access fault by GPU node-2 (Agent handle: 0x55d0c8a4e0f0) on address "
		queue = ":0:rocdevice.cpp            :2992: 1234 us: Callback: Queue 0x7f3c aborting with error : "
		trap  = queue + "HSA_STATUS_ERROR_EXCEPTION: An HSAIL operation resulted in a hardware exception. code: 0x1016\n"
	)
	for _, c := range []struct {
		output  string
		kind    driver.FaultKind
		message string
		address *uint64
	}{
		{page + "0x7f10000. Reason: Unknown.\nGPU core dump failed\n", driver.OutOfBounds, "the page at 0x7f10000", new(uint64(0x7f10000))},
		{page + "(nil). Reason: Page not present or supervisor privilege.\n", driver.OutOfBounds, "Page not present", new(uint64(0))},
		{page + "0x1000(may not be exact address). Reason: Unknown.\n", driver.OutOfBounds, "0x1000", nil},
		{page + "0x1000. Reason: DRAM ECC failure.\n", driver.DeviceError, "ECC", nil},
		{queue + "HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION: Beyond the largest legal address. code: 0x29\n", driver.OutOfBounds, "largest legal", nil},
		{"k.hip:3: void k(): Device-side assertion `n > 0' failed.\n" + trap, driver.DeviceAssert, "`n > 0`", nil},
		{trap, driver.DeviceError, "hardware exception", nil},
		{"HW Exception by GPU node-2 (Agent handle: 0x55d0c8a4e0f0) reason :GPU Hang\n", driver.DeviceError, "failed: GPU Hang", nil},
		{"something else\n", driver.Crash, "aborted", nil},
	} {
		fault := Ending{Signal: &Signal{Number: unix.SIGABRT}}.Explain(nil, c.output)
		assert.Equal(t, []any{c.kind, c.address, c.output}, []any{fault.Kind, fault.Address, fault.Output})
		assert.Contains(t, fault.Message, c.message)
	}
}
