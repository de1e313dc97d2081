package main

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/compile/build"
	"github.com/hiploader/hiploader/internal/device/backend"
	"github.com/hiploader/hiploader/internal/engine"
)

type buildCommand struct {
	Files   []string `arg:"" name:"file" help:"Source files."`
	Output  string   `short:"o" required:"" help:"The file to write." placeholder:"OUT"`
	Arch    []string `help:"A target, such as sm_90, gfx942, cpu or x86-64-v2. Repeat it for a bundle. By default, the device's." placeholder:"ARCH"`
	Name    []string `help:"Instantiate a template, and record a name expression." placeholder:"EXPR"`
	Library bool     `help:"Build a shared library, with its host code."`
	limitFlags
	linkFlags
	deviceFlags
	compilerFlags
	sandboxFlags
}

func (*buildCommand) Help() string {
	return `With --arch no GPU is needed, only its compiler.

Examples:

	loader build saxpy.hip -o saxpy.co --name 'saxpy<float>'
	loader build saxpy.hip -o saxpy.co --arch sm_90 --arch gfx942 --arch x86-64-v2
	loader build --library main.hip util.cc -lm -o libmine.so`
}

func (c *buildCommand) Run(a *app) error {
	if err := cmp.Or(refuseOverwrite([]string{c.Output}, c.Files), codeContents().refuseLoss(c.Output)); err != nil {
		return err
	}
	targets, err := c.targets(a)
	if err != nil {
		return err
	}
	config := engine.Config(hostConfig(a, c.deviceFlags, c.sandboxFlags, c.limitFlags))
	config.CompileTimeout = time.Duration(c.CompileTimeout)
	result, err := build.Request{
		Files: c.Files, Targets: targets, Library: c.Library, Names: c.Name,
		Options:     c.options(),
		LinkOptions: c.linkOptions(),
		Toolchain:   config.Toolchain(),
	}.Build(a.ctx)
	if err != nil {
		return err
	}
	if targets, err = result.Targets(); err != nil {
		return err
	}
	mode := fs.FileMode(0o666)
	if c.Library {
		mode = 0o777
	}
	if err := result.Save(c.Output, mode); err != nil {
		return err
	}
	return c.print(a, targets, result)
}

func (c *buildCommand) targets(a *app) ([]driver.Target, error) {
	if len(c.Arch) > 0 {
		return build.Targets(c.Arch, c.selection().WarpSize)
	}
	selection := backend.WithDefaults(c.selection())
	if selection.Backend == driver.CPU {
		return build.Targets([]string{string(driver.CPU)}, c.selection().WarpSize)
	}
	devices, err := host.Devices(a.ctx, host.Config{Backend: selection.Backend, Logger: a.logger})
	if err == nil && selection.Ordinal >= len(devices) {
		err = &driver.UnavailableError{Reason: fmt.Sprintf("there is no GPU %d", selection.Ordinal)}
	}
	if err != nil {
		return nil, fmt.Errorf("%w; or name a target with --arch", err)
	}
	return []driver.Target{devices[selection.Ordinal].Target}, nil
}

func (c *buildCommand) print(a *app, targets []driver.Target, result build.Result) error {
	built := struct {
		Schema  int             `json:"schema"`
		Status  report.Status   `json:"status"`
		File    string          `json:"file"`
		Bytes   int             `json:"bytes"`
		Targets []driver.Target `json:"targets"`
		Cached  bool            `json:"cached"`
		Log     string          `json:"log,omitempty"`
	}{report.Schema, report.Pass, c.Output, len(result.Image), targets, result.Cached, result.Log}
	return a.print(built, func(w io.Writer) {
		var names []string
		for _, target := range targets {
			names = append(names, target.Arch)
		}
		fmt.Fprint(a.stderr, report.Text(result.Log))
		fmt.Fprintf(w, "%s: %s for %s\n", report.Line(c.Output), humanize.IBytes(uint64(built.Bytes)), cmp.Or(strings.Join(names, ", "), "the host"))
	})
}
