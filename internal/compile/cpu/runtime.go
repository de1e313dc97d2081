package cpu

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/internal/compile/headers"
)

// The runtime is what runs a kernel's blocks and threads, and checked mode's hooks. It takes about as long to compile
// as a small kernel. So a precompiled header comes with an object file of it, made from the same text with the same flags.
// The optimiser never looks into these functions from their callers, so no code is slower for it.

const (
	runtimeFunction = "inline __attribute__((noipa))" // __HIPLOADER_OPAQUE
	runtimeHeader   = ` "hiploader/cpu/execution.h"`
)

// runtimeFlags make it need no libstdc++ and no keepShiftHandler, and use its variables by name, so that the linker can give it those of the kernels.
var runtimeFlags = []string{"-c", "-fno-exceptions", "-fno-sanitize=shift-exponent", "-fno-section-anchors"}

// runtimeSource is the part of a unit's first headers that defines the runtime, or "" if it cannot be compiled alone.
func (u *unit) runtimeSource(headers string) string {
	first, last := strings.Index(headers, runtimeHeader), strings.LastIndex(headers, runtimeHeader)
	if first < 0 || !u.hasDeviceCode() || slices.Contains(u.flags, severalSources) || strings.Contains(headers[:first], "#pragma pack") {
		return ""
	}
	return "# 1" + strings.ReplaceAll(headers[first:last], runtimeFunction, runtimeFunction+" __attribute__((used))") + runtimeHeader + " 3\n"
}

// addedHeader is one of ours that follows preprocessed text, which may have left a #pragma pack in force.
func addedHeader(name string) string {
	text, _ := fs.ReadFile(headers.FS, name) // it is embedded
	return fmt.Sprintf("\n#pragma pack()\n# 1 %q 3\n%s", name, text)
}
