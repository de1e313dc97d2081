package driver

import "context"

// Sanitize says how much checked mode looks for inside kernels. The empty value means SanitizeAuto.
type Sanitize string

// The levels, as --sanitize spells them.
const (
	// SanitizeAuto may look for races in only some blocks of a large launch, and then says how many.
	SanitizeAuto Sanitize = "auto"
	SanitizeAll  Sanitize = "all"
	// SanitizeOff runs kernels unchanged. Unmapped pages and canaries still surround each buffer.
	SanitizeOff Sanitize = "off"
)

// SanitizeLevels lists them all.
var SanitizeLevels = []Sanitize{SanitizeAuto, SanitizeAll, SanitizeOff}

// Poison is the value of each byte of device or shared memory that nothing has written. As a number of
// any type it is far from likely data: -1.7e38 as a float, and NaN as a half.
const Poison = 0xFE

// Checker is a Device whose kernels can check their own accesses. Such a kernel skips a bad access,
// records it and goes on, so the device stays usable. Checked mode is the only caller. It waits for
// each launch, and then asks for the findings.
type Checker interface {
	// StartChecks comes before any allocation or module, with SanitizeAuto or SanitizeAll. If it returns
	// NotSupported, no other method of the Checker is called.
	StartChecks(ctx context.Context, level Sanitize) error
	// LoadChecked is Load, with checks in the kernels. Load itself runs the same image unchanged. Code
	// that cannot be checked is loaded as it is, and its launches give an Unchecked finding.
	LoadChecked(ctx context.Context, image []byte) (Module, error)
	// Allow gives the exact bounds of a new buffer, which lies within a block from Alloc or AllocFenced.
	// Later launches may use nothing else of that block. An earlier launch may still be running. The driver
	// knows of host memory and globals itself.
	Allow(buffer Ptr, bytes int) error
	// Forbid undoes Allow. The block stays allocated, and may get another buffer.
	Forbid(buffer Ptr) error
	// Findings returns and forgets what the launches on s have recorded. They have all finished.
	Findings(ctx context.Context, s Stream) ([]Finding, error)
}
