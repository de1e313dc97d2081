package main

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/engine"
	"github.com/hiploader/hiploader/internal/engine/argument"
	"github.com/hiploader/hiploader/internal/engine/launch"
	"github.com/hiploader/hiploader/internal/engine/sweep"
)

type launchCommand struct {
	File        string   `arg:"" help:"Source, or a code object. A quoted pattern gives a check for each file."`
	Kernel      string   `arg:"" help:"A name, or a name expression such as 'saxpy<float>'."`
	Grid        string   `required:"" help:"Blocks in the grid." placeholder:"X[,Y,Z]"`
	Block       string   `required:"" help:"Threads in a block." placeholder:"X[,Y,Z]"`
	Shared      string   `help:"Size of the extern __shared__ array." default:"0" placeholder:"BYTES"`
	Cooperative bool     `help:"Allow barriers across the grid."`
	Set         []string `help:"Set a __device__ or __constant__ variable to a number, hex:BYTES or a .npy file." placeholder:"GLOBAL=VALUE"`
	argumentFlags
	checkFlags
}

func (*launchCommand) Help() string {
	return `An argument is one of:

	7  -2.5  7u64  2.5f32  true  null     a scalar
	hex:0100000000000040                  a struct, by value
	x.npy                                 a buffer that holds the file's array
	f32:1024  i32:64x64                   a new buffer, filled with poison

After a buffer may come:

	,fill=0  ,fill=iota                   its first contents
	,fill=random  ,fill=normal            or seeded random ones
	,want=y.npy  ,want=110  ,want=ref     what it must hold afterwards
	,save=y.npy                           where to write it
	,partial                              poison may be left in it

Examples:

	loader launch saxpy.hip 'saxpy<float>' --grid 4 --block 256 \
	    --arg 1024 --arg 2.0 --arg x.npy --arg y.npy,want=expected.npy
	loader launch scale.cu scale --sweep B=64,128,256 --grid '{4096/B}' --block '{B}' \
	    --arg f32:4096,fill=normal --arg f32:4096,want=ref --reference plain.cu --repeat 50`
}

func (c *launchCommand) Run(a *app) error {
	sources, err := expandPatterns(c.File)
	if err != nil {
		return err
	}
	checks, err := c.variants(a, sources, c.check)
	if err != nil {
		return err
	}
	return c.run(a, checks, nil)
}

func (c *launchCommand) check(files []string, v sweep.Variant) (check engine.Check, err error) {
	if check.Name = c.Kernel; files[0] != c.File {
		check.Name += "[" + files[0] + "]"
	}
	if check.Args.Set, err = argument.ParseSettings(c.Set, ""); err != nil {
		return check, err
	}
	texts, err := v.ExpandAll([]string{c.Kernel, c.Grid, c.Block, c.Shared})
	if err != nil {
		return check, err
	}
	spec := launch.Spec{File: files[0], Kernel: texts[0], Options: v.Options()}
	spec.Shape, err = parseShape(texts[1], texts[2], texts[3])
	spec.Shape.Cooperative = c.Cooperative
	if check.Code = (engine.Launch{Spec: spec}); len(v) > 0 && errors.Is(err, driver.InvalidConfiguration) {
		check.Code, err = engine.Impossible{Err: err}, nil
	} else if err != nil && len(v) == 0 && strings.Contains(c.Grid+c.Block+c.Shared, "{") {
		err = fmt.Errorf("%w; arithmetic in braces needs --sweep", err)
	}
	return check, err
}

func parseShape(grid, block, shared string) (shape hip.Shape, err error) {
	if shape.Grid, err = launch.ParseDim(grid); err != nil {
		return shape, fmt.Errorf("--grid: %w", err)
	}
	if shape.Block, err = launch.ParseDim(block); err != nil {
		return shape, fmt.Errorf("--block: %w", err)
	}
	bytes, err := humanize.ParseBytes(shared)
	if err != nil || bytes > math.MaxInt32 {
		return shape, fmt.Errorf("--shared: %q is not a size such as 4096 or 48KiB", shared)
	}
	shape.SharedBytes = int(bytes)
	return shape, nil
}
