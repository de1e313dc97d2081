package main

import (
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
)

// deviceFlags choose the device.
type deviceFlags struct {
	Backend  driver.Backend `group:"Device" help:"Back end: ${enum}. Auto is a GPU if there is one." enum:"auto,cpu,nvidia,amd" default:"auto" env:"LOADER_BACKEND" placeholder:"NAME"`
	Device   *uint16        `group:"Device" help:"Use only device N. By default many checks use every GPU." placeholder:"N"`
	WarpSize *int           `group:"Device" help:"Warp size of the CPU device: 32 or 64." enum:"32,64" placeholder:"N"`
}

func (f deviceFlags) selection() driver.Selection {
	s := driver.Selection{Backend: f.Backend}
	if f.WarpSize != nil {
		s.WarpSize = *f.WarpSize
	}
	if f.Device != nil {
		s.Ordinal = int(*f.Device)
	}
	return s
}

// compilerFlags are for the commands that compile.
type compilerFlags struct {
	Include        []string `group:"Compiler" short:"I" help:"Look for headers in this folder." placeholder:"DIR"`
	Define         []string `group:"Compiler" short:"D" help:"Define a macro." placeholder:"NAME[=VALUE]"`
	Option         []string `group:"Compiler" help:"Pass an option to the compiler." placeholder:"OPTION"`
	CompileTimeout limit    `group:"Compiler" help:"Time limit of each compile." default:"5m"`
}

// options returns the flags as a compiler spells them.
func (f compilerFlags) options() []string {
	return append(append(prefixed("-I", f.Include), prefixed("-D", f.Define)...), f.Option...)
}

// linkFlags are for the commands that build a library.
type linkFlags struct {
	LinkLibrary []string `short:"l" help:"Link with this library." placeholder:"NAME"`
	LibraryPath []string `short:"L" help:"Look for libraries to link in this folder." placeholder:"DIR"`
}

func (f linkFlags) linkOptions() []string {
	return append(prefixed("-L", f.LibraryPath), prefixed("-l", f.LinkLibrary)...)
}

func prefixed(prefix string, values []string) []string {
	var out []string
	for _, value := range values {
		out = append(out, prefix+value)
	}
	return out
}

// sandboxFlags loosen or insist on confinement.
type sandboxFlags struct {
	AllowRead      []string `group:"Sandbox" help:"Let the code read this file or folder." placeholder:"PATH"`
	AllowWrite     []string `group:"Sandbox" help:"Let the code write this file or folder." placeholder:"PATH"`
	AllowNet       bool     `group:"Sandbox" help:"Let the code use the network."`
	Env            []string `group:"Sandbox" help:"Pass or set an environment variable." placeholder:"NAME[=VALUE]"`
	NoSandbox      bool     `group:"Sandbox" help:"Do not confine the code." xor:"sandbox"`
	RequireSandbox bool     `group:"Sandbox" help:"Refuse to run if this kernel lacks a protection." xor:"sandbox"`
}

// limitFlags bound each process that runs or compiles the code, with its children.
type limitFlags struct {
	Memory    byteSize `group:"Limits" help:"Resident memory of each process, such as 4GiB. By default most of what is free." placeholder:"SIZE"`
	Scratch   byteSize `group:"Limits" help:"Temporary files of each process. By default 8GiB." placeholder:"SIZE"`
	Processes positive `group:"Limits" help:"Processes at one time, not counting threads. By default 1024." placeholder:"N"`
}

func hostConfig(a *app, device deviceFlags, sandbox sandboxFlags, limits limitFlags) host.Config {
	selection := device.selection()
	return host.Config{
		Backend:        selection.Backend,
		Device:         selection.Ordinal,
		WarpSize:       selection.WarpSize,
		MemoryLimit:    int64(limits.Memory),
		ScratchLimit:   int64(limits.Scratch),
		ProcessLimit:   int(limits.Processes),
		AllowRead:      sandbox.AllowRead,
		AllowWrite:     sandbox.AllowWrite,
		AllowNet:       sandbox.AllowNet,
		Env:            sandbox.Env,
		NoSandbox:      sandbox.NoSandbox,
		RequireSandbox: sandbox.RequireSandbox,
		Logger:         a.logger,
	}
}

// limit is a time limit. Use it as time.Duration(l).
type limit time.Duration

func (l limit) String() string { return time.Duration(l).String() }

func (l *limit) UnmarshalText(text []byte) error {
	d, err := time.ParseDuration(string(text))
	if err != nil || d <= 0 {
		return errors.New("want a positive time with its unit, such as 500ms, 30s or 5m")
	}
	*l = limit(d)
	return nil
}

type positive int

func (p *positive) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(string(text))
	if err != nil || n <= 0 {
		return errors.New("want a positive whole number")
	}
	*p = positive(n)
	return nil
}

type byteSize int64

func (b *byteSize) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n == 0 || n > math.MaxInt64 {
		return errors.New("want a positive size, such as 512MiB or 4GiB")
	}
	*b = byteSize(n)
	return nil
}
