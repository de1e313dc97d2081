package host

import (
	"io"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/engine"
)

// The limits of a [Config] that sets none.
const (
	DefaultTimeout        = engine.DefaultTimeout
	DefaultCompileTimeout = engine.DefaultCompileTimeout
)

// Config says which device a plugin process uses, and what it may do. Its zero
// value is the first GPU, or the CPU where there is none, in a sandbox.
type Config struct {
	Backend  hip.Backend // if empty, LOADER_BACKEND
	Device   int
	WarpSize int // of the CPU device: 32, the default, or 64
	// Checked catches out-of-bounds access and races, and blames each fault on one launch.
	Checked bool
	// Sanitize says how much Checked looks for inside kernels. If empty, hip.SanitizeAuto.
	Sanitize hip.Sanitize
	// NoSpare saves the memory of the process that [Open] keeps warm for after a fault.
	NoSpare bool
	// CacheDir holds compiled code. If empty, LOADER_CACHE or the user's cache folder.
	CacheDir string

	// Timeout bounds each call and check, and CompileTimeout the compiling for it.
	// Work on a device is bounded by its contexts instead.
	Timeout, CompileTimeout time.Duration
	// Runs, if set, runs each call, program or check that many times. It passes only if every run does.
	Runs int
	// MemoryLimit bounds the resident bytes of a process and its children, and those of
	// a compiler. If zero, most of what the machine has free.
	MemoryLimit int64
	// ScratchLimit bounds the bytes in its scratch folder, by default at 8 GiB.
	ScratchLimit int64
	// ProcessLimit bounds how many processes it has at one time, by default at 1024.
	ProcessLimit int

	// AllowRead and AllowWrite open files and folders to the sandbox.
	AllowRead, AllowWrite []string
	AllowNet              bool
	// Env holds NAME=VALUE, or NAME to pass on the host's value.
	Env []string
	// NoSandbox turns confinement off. RequireSandbox refuses to run with only part of it.
	NoSandbox, RequireSandbox bool

	// Output receives what kernels print on a device from [Open] or [OpenProcess]. It is
	// written from another goroutine, one write at a time. If nil, Open uses standard output.
	Output io.Writer

	// Executable is a loader binary to start in place of this program, which then
	// need not call [Main].
	Executable string
	Logger     hclog.Logger
}
