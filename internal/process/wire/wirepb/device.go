// Package wirepb holds the messages that both of a plugin's services use.
package wirepb

import "github.com/hiploader/hiploader/hip/driver"

// NewDeviceInfo converts info to its message.
func NewDeviceInfo(info driver.Info) *DeviceInfo {
	extent := func(d driver.Dim3) *Extent { return &Extent{X: d.X, Y: d.Y, Z: d.Z} }
	return &DeviceInfo{
		Backend: string(info.Backend), Arch: info.Arch, WarpSize: int32(info.WarpSize),
		Name: info.Name, Ordinal: int32(info.Ordinal), MemoryBytes: info.MemoryBytes, Multiprocessors: int32(info.Multiprocessors),
		MaxThreads: int32(info.MaxThreads), MaxBlock: extent(info.MaxBlock), MaxGrid: extent(info.MaxGrid),
		MaxShared: int32(info.MaxShared), Cooperative: info.Cooperative, FenceBytes: int32(info.FenceBytes),
		Runtime: info.Runtime, Unfenced: info.Unfenced, Exclusive: info.Exclusive, CacheBytes: int64(info.CacheBytes),
	}
}

// Info converts the message back.
func (d *DeviceInfo) Info() driver.Info {
	extent := func(e *Extent) driver.Dim3 { return driver.Dim3{X: e.GetX(), Y: e.GetY(), Z: e.GetZ()} }
	return driver.Info{
		Target: driver.Target{Backend: driver.Backend(d.GetBackend()), Arch: d.GetArch(), WarpSize: int(d.GetWarpSize())},
		Name:   d.GetName(), Ordinal: int(d.GetOrdinal()), MemoryBytes: d.GetMemoryBytes(), Multiprocessors: int(d.GetMultiprocessors()),
		MaxThreads: int(d.GetMaxThreads()), MaxBlock: extent(d.GetMaxBlock()), MaxGrid: extent(d.GetMaxGrid()),
		MaxShared: int(d.GetMaxShared()), Cooperative: d.GetCooperative(), FenceBytes: int(d.GetFenceBytes()),
		Runtime: d.GetRuntime(), Unfenced: d.GetUnfenced(), Exclusive: d.GetExclusive(), CacheBytes: int(d.GetCacheBytes()),
	}
}
