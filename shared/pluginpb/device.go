// Package pluginpb is the protocol between host and plugin. Plugin authors need
// only package shared.
package pluginpb

import "github.com/hiploader/hiploader/hip/driver"

// NewDevice keeps what a report says of a device.
func NewDevice(info driver.Info) *Device {
	return &Device{
		Backend:         string(info.Backend),
		Arch:            info.Arch,
		WarpSize:        int32(info.WarpSize),
		Name:            info.Name,
		Ordinal:         int32(info.Ordinal),
		MemoryBytes:     info.MemoryBytes,
		Multiprocessors: int32(info.Multiprocessors),
	}
}

// Info undoes NewDevice.
func (d *Device) Info() driver.Info {
	return driver.Info{
		Target:          driver.Target{Backend: driver.Backend(d.GetBackend()), Arch: d.GetArch(), WarpSize: int(d.GetWarpSize())},
		Name:            d.GetName(),
		Ordinal:         int(d.GetOrdinal()),
		MemoryBytes:     d.GetMemoryBytes(),
		Multiprocessors: int(d.GetMultiprocessors()),
	}
}
