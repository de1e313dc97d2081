package capi

import (
	"errors"
	"math"
	"strings"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/cpu"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// ordinal returns the device if n is its number. A plugin process has one device.
func (rt *hipRuntime) ordinal(n int32) (*hip.Device, error) {
	dev, err := rt.cpu()
	if err == nil && n != 0 {
		return nil, driver.InvalidDevice
	}
	return dev, err
}

// constant is an entry point that always gives the same number.
func (rt *hipRuntime) constant(value int32) func(*int32) error {
	return func(out *int32) error {
		if _, err := rt.cpu(); err != nil {
			return err
		}
		return put(out, value)
	}
}

func (rt *hipRuntime) setDevice(n int32) error {
	_, err := rt.ordinal(n)
	return err
}

func (rt *hipRuntime) synchronize() error {
	dev, err := rt.cpu()
	if err != nil {
		return err
	}
	if err := rt.interruptCaptures(func(*stream) bool { return true }, captureUnsupported); err != nil {
		return err
	}
	return dev.Wait(forever)
}

// reset releases the memory, streams and events that native code made.
func (rt *hipRuntime) reset() error {
	if err := rt.synchronize(); err != nil {
		return err
	}
	err := rt.releaseAll()
	for _, h := range rt.streams.handles() {
		err = errors.Join(err, rt.streamDestroy(h))
	}
	for _, h := range rt.events.handles() {
		err = errors.Join(err, rt.eventDestroy(h))
	}
	return err
}

// cpuArchName is what ROCm's tools call a CPU. Programs for AMD's platform count on a name that starts with gfx.
const cpuArchName = "gfx000"

type nameField = [256]byte

func (rt *hipRuntime) deviceNames(name, arch *nameField, n int32) error {
	dev, err := rt.ordinal(n)
	if err != nil {
		return err
	}
	copy(name[:len(name)-1], dev.Info().Name)
	copy(arch[:len(arch)-1], cpuArchName)
	return nil
}

// The compute capability that the CPU device reports: the oldest that has all its features.
const capabilityMajor, capabilityMinor = 7, 0

// registersPerMultiprocessor is nominal. Every kernel is said to use so few that they never limit occupancy.
const registersPerMultiprocessor = 64 << 10

func (rt *hipRuntime) attribute(out *int64, name uintptr, n int32) error {
	dev, err := rt.ordinal(n)
	if err != nil {
		return err
	}
	value, ok := attributeOf(dev.Info(), dl.GoString(name))
	if !ok {
		return driver.NotSupported
	}
	return put(out, int64(value))
}

// attributeOf takes the part of a name that follows hipDeviceAttribute. Where
// the CPU has no such thing, but programs divide by it, it gives a GPU's value.
func attributeOf(info hip.Info, name string) (int, bool) {
	switch name {
	case "MaxThreadsPerBlock":
		return info.MaxThreads, true
	case "MaxThreadsPerMultiProcessor":
		return cpu.ResidentThreads, true
	case "MaxBlocksPerMultiProcessor":
		return cpu.ResidentBlocks, true
	case "MaxSharedMemoryPerMultiprocessor", "SharedMemPerMultiprocessor":
		return cpu.ResidentBlocks * info.MaxShared, true
	case "MaxBlockDimX":
		return int(info.MaxBlock.X), true
	case "MaxBlockDimY":
		return int(info.MaxBlock.Y), true
	case "MaxBlockDimZ":
		return int(info.MaxBlock.Z), true
	case "MaxGridDimX":
		return int(info.MaxGrid.X), true
	case "MaxGridDimY":
		return int(info.MaxGrid.Y), true
	case "MaxGridDimZ":
		return int(info.MaxGrid.Z), true
	case "MaxSharedMemoryPerBlock", "SharedMemPerBlockOptin":
		return info.MaxShared, true
	case "TotalGlobalMem":
		return int(info.MemoryBytes), true
	case "WarpSize":
		return info.WarpSize, true
	case "MultiprocessorCount", "PhysicalMultiProcessorCount":
		return info.Multiprocessors, true
	case "ComputeCapabilityMajor":
		return capabilityMajor, true
	case "ComputeCapabilityMinor":
		return capabilityMinor, true
	case "ClockRate", "ClockInstructionRate", "MemoryClockRate", "WallClockRate":
		return 1_000_000, true // in kHz: clock() counts nanoseconds
	case "MaxRegistersPerBlock", "MaxRegistersPerMultiprocessor":
		return registersPerMultiprocessor, true
	case "TotalConstantMemory":
		return 64 << 10, true
	case "MaxPitch":
		return math.MaxInt32, true
	case "TextureAlignment", "TexturePitchAlignment", "SurfaceAlignment":
		return driver.Alignment, true
	case "MemoryBusWidth":
		return 64, true
	case "L2CacheSize":
		return 1 << 20, true
	case "SingleToDoublePrecisionPerfRatio":
		return 2, true
	case "ConcurrentKernels", "DeviceOverlap", "AsyncEngineCount", "Integrated", "CanMapHostMemory", "UnifiedAddressing",
		"ManagedMemory", "ConcurrentManagedAccess", "DirectManagedMemAccessFromHost", "HostNativeAtomicSupported",
		"HostRegisterSupported", "CanUseHostPointerForRegisteredMem", "MemoryPoolsSupported", "CooperativeLaunch",
		"GlobalL1CacheSupported", "LocalL1CacheSupported", "FineGrainSupport":
		return 1, true
	case "ReservedSharedMemPerBlock", "PersistingL2CacheMaxSize", "ComputeMode", "KernelExecTimeout",
		"PageableMemoryAccess", "PageableMemoryAccessUsesHostPageTables", "CooperativeMultiDeviceLaunch",
		"StreamPrioritiesSupported", "ComputePreemptionSupported", "EccEnabled", "TccDriver", "IsMultiGpuBoard",
		"MultiGpuBoardGroupID", "IsLargeBar", "AsicRevision", "PciBusId", "PciDeviceId", "PciDomainID", "ImageSupport":
		return 0, true
	}
	return 0, strings.HasPrefix(name, "MaxTexture")
}
