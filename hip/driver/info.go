package driver

// Backend names a kind of device.
type Backend string

// The back ends. Auto, like the empty name, is a GPU if there is one, else the CPU.
const (
	Auto   Backend = "auto"
	CPU    Backend = "cpu"
	NVIDIA Backend = "nvidia"
	AMD    Backend = "amd"
)

// Selection says which device to open. Its zero value is the default device.
type Selection struct {
	Backend  Backend
	Ordinal  int
	WarpSize int // of the CPU device: 32, the default, or 64
}

// Target is what code is compiled for.
type Target struct {
	Backend  Backend `json:"backend"`
	Arch     string  `json:"arch"` // "sm_90", "gfx942:sramecc+:xnack-", "x86-64"
	WarpSize int     `json:"warp_size,omitempty"`
}

// Info describes a device and its limits.
type Info struct {
	Target
	Name            string `json:"name"`
	Ordinal         int    `json:"ordinal"`
	MemoryBytes     int64  `json:"memory_bytes"`
	Multiprocessors int    `json:"multiprocessors"`
	Runtime         string `json:"runtime,omitempty"` // of a GPU: "CUDA 13.0", "HIP 7.2"

	MaxThreads  int  `json:"-"` // in one block
	MaxBlock    Dim3 `json:"-"`
	MaxGrid     Dim3 `json:"-"`
	MaxShared   int  `json:"-"` // bytes in one block, static and dynamic together
	Cooperative bool `json:"-"`
	FenceBytes  int  `json:"-"` // the unit of AllocFenced
	Unfenced    bool `json:"-"` // it has no AllocFenced; unlike FenceBytes, this is known before it is opened
	Exclusive   bool `json:"-"` // only one process at a time may use it
}
