package engine

import (
	"cmp"
	"io"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/device/backend"
	"github.com/hiploader/hiploader/internal/engine/plugin"
	"github.com/hiploader/hiploader/internal/process/sandbox"
)

// The limits of a [Config] that sets none.
const (
	DefaultTimeout        = time.Minute
	DefaultCompileTimeout = 5 * time.Minute
)

// MainCalled says that this program can be started again as a plugin.
var MainCalled bool

// Config has the fields of host.Config, which documents them, so that one converts to the other.
type Config struct {
	Backend                   driver.Backend
	Device, WarpSize          int
	Checked                   bool
	Sanitize                  driver.Sanitize
	NoSpare                   bool
	CacheDir                  string
	Timeout, CompileTimeout   time.Duration
	Runs                      int
	MemoryLimit               int64
	ScratchLimit              int64
	ProcessLimit              int
	AllowRead, AllowWrite     []string
	AllowNet                  bool
	Env                       []string
	NoSandbox, RequireSandbox bool
	Output                    io.Writer
	Executable                string
	Logger                    hclog.Logger
}

// Spec describes a process that serves devices and calls under c.
func (c Config) Spec() plugin.Spec {
	spec := plugin.Spec{Path: c.Executable, Sandbox: c.policy(), Logger: c.Logger}
	spec.MemoryLimit, spec.ScratchLimit, spec.ProcessLimit = c.MemoryLimit, c.ScratchLimit, c.ProcessLimit
	spec.Selection = backend.WithDefaults(driver.Selection{Backend: c.Backend, Ordinal: c.Device, WarpSize: c.WarpSize})
	spec.Checked, spec.Sanitize = c.Checked, cmp.Or(c.Sanitize, driver.SanitizeAuto)
	if spec.Path == "" && MainCalled {
		spec.Path = plugin.Self
	}
	return spec
}

// Toolchain compiles under c's sandbox and limits.
func (c Config) Toolchain() compile.Toolchain {
	return compile.Toolchain{
		CacheDir: cmp.Or(c.CacheDir, compile.DefaultCacheDir()), Sandbox: c.policy(), Timeout: c.limits().Compile,
		MemoryLimit: c.MemoryLimit, ScratchLimit: c.ScratchLimit, ProcessLimit: c.ProcessLimit, Checked: c.checksKernels(),
	}
}

// checksKernels reports whether kernels check their own accesses.
func (c Config) checksKernels() bool { return c.Checked && c.Sanitize != driver.SanitizeOff }

func (c Config) policy() sandbox.Policy {
	return sandbox.Policy{Read: c.AllowRead, Write: c.AllowWrite, Net: c.AllowNet, Env: c.Env, Off: c.NoSandbox, Require: c.RequireSandbox}
}

func (c Config) limits() plugin.Limits {
	return plugin.Limits{Run: cmp.Or(c.Timeout, DefaultTimeout), Compile: cmp.Or(c.CompileTimeout, DefaultCompileTimeout)}
}
