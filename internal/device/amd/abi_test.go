package amd

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/gpu/abitest"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

func TestEverySymbolResolves(t *testing.T) {
	_, err := toolkit.ROCm()
	toolkittest.Need(t, err)
	v, err := bind()
	require.NoError(t, err)
	assert.Contains(t, v.Explain(driver.NoBinaryForDevice), "hipErrorNoBinaryForGpu")
}

func TestLayoutsAndConstants(t *testing.T) {
	claims := abitest.New(t).WithHIP()
	claims.SameLayout(properties{}, "hipDeviceProp_tR0600", map[string]string{
		"name": "name", "memoryBytes": "totalGlobalMem", "maxShared": "sharedMemPerBlock", "warpSize": "warpSize",
		"maxThreads": "maxThreadsPerBlock", "maxBlock": "maxThreadsDim", "maxGrid": "maxGridSize",
		"multiprocessors": "multiProcessorCount", "cooperative": "cooperativeLaunch", "arch": "gcnArchName",
	})
	claims.Equal(map[string]int{"hipMemcpyDefault": copyDefault, "hipDeviceAttributeVirtualMemoryManagementSupported": attributeVirtualMemory})
}
