package main

import (
	"cmp"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/hiploader/hiploader/internal/engine"
	"github.com/hiploader/hiploader/internal/engine/argument"
	"github.com/hiploader/hiploader/internal/engine/launch"
	"github.com/hiploader/hiploader/internal/engine/timing"
)

type launchCommand struct {
	File        string   `arg:"" help:"Source, or a code object."`
	Kernel      string   `arg:"" help:"A name, or a name expression such as 'saxpy<float>'."`
	Grid        string   `required:"" help:"Blocks in the grid." placeholder:"X[,Y,Z]"`
	Block       string   `required:"" help:"Threads in a block." placeholder:"X[,Y,Z]"`
	Shared      string   `help:"Size of the extern __shared__ array." default:"0" placeholder:"BYTES"`
	Cooperative bool     `help:"Allow barriers across the grid."`
	Set         []string `help:"Set a __device__ or __constant__ variable to a number, hex:BYTES or a .npy file." placeholder:"GLOBAL=VALUE"`
	argumentFlags
	checkFlags
}

// argumentFlags give a kernel or a function its data, and say how the results are compared.
type argumentFlags struct {
	Arg  []string `help:"The next argument." placeholder:"ARG"`
	Rtol *float64 `help:"Relative tolerance. By default 1e-9 for f64, 1e-4 for f32, 2e-3 for f16 and 2e-2 for bf16." placeholder:"X"`
	Atol *float64 `help:"Absolute tolerance. By default rtol times the typical size of the wanted values, leaving out masks." placeholder:"X"`
	Seed uint64   `help:"Seed of fill=random." placeholder:"N"`

	Repeat    int  `help:"Time N more runs, each from the same state, and check each one's output." placeholder:"N"`
	WarmCache bool `help:"Do not flush the device's cache before each timed run."`
}

func (f argumentFlags) timing() timing.Options {
	return timing.Options{Repeat: f.Repeat, WarmCache: f.WarmCache}
}

func (f argumentFlags) list() (list argument.List, err error) {
	list = argument.List{Rtol: f.Rtol, Atol: f.Atol, Seed: f.Seed}
	list.Args, err = argument.Parse(f.Arg, "")
	return list, err
}

func (*launchCommand) Help() string {
	return `An argument is one of:

	7  -2.5  7u64  2.5f32  true  null     a scalar
	hex:0100000000000040                  a struct, by value
	x.npy                                 a buffer that holds the file's array
	f32:1024  i32:64x64                   a new buffer, filled with poison

After a buffer may come:

	,fill=0  ,fill=iota  ,fill=random     its first contents
	,want=y.npy  ,want=110                what it must hold afterwards
	,save=y.npy                           where to write it
	,partial                              poison may be left in it

Example:

	loader launch saxpy.hip 'saxpy<float>' --grid 4 --block 256 \
	    --arg 1024 --arg 2.0 --arg x.npy --arg y.npy,want=expected.npy`
}

func (c *launchCommand) Run(a *app) error {
	check, err := c.check()
	if err != nil {
		return err
	}
	return c.runOne(a, check)
}

func (c *launchCommand) check() (check engine.Check, err error) {
	spec := launch.Spec{File: c.File, Kernel: c.Kernel}
	if spec.Shape.Grid, err = launch.ParseDim(c.Grid); err != nil {
		return check, fmt.Errorf("--grid: %w", err)
	}
	if spec.Shape.Block, err = launch.ParseDim(c.Block); err != nil {
		return check, fmt.Errorf("--block: %w", err)
	}
	shared, err := humanize.ParseBytes(c.Shared)
	if err != nil || shared > math.MaxInt32 {
		return check, fmt.Errorf("--shared: %q is not a size such as 4096 or 48KiB", c.Shared)
	}
	spec.Shape.SharedBytes, spec.Shape.Cooperative = int(shared), c.Cooperative
	check = engine.Check{Name: c.Kernel, Code: engine.Launch{Spec: spec}, Timing: c.timing()}
	var setErr error
	check.Args, err = c.list()
	check.Args.Set, setErr = argument.ParseSettings(c.Set, "")
	return check, cmp.Or(err, setErr, check.Validate())
}
