package main

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/engine"
	"github.com/hiploader/hiploader/internal/engine/sweep"
)

type callCommand struct {
	Files   []string `arg:"" name:"file" help:"A shared library, or a .c, .cc, .cpp, .hip or .cu file to build into one."`
	Symbol  string   `help:"The function to call. Main gets the arguments after --." default:"lazyLoad" placeholder:"NAME"`
	Expect  string   `help:"The result that passes, or any. By default a positive one for lazyLoad, else 0." placeholder:"N|any"`
	Returns *string  `help:"What the function returns: ${enum}. By default int." enum:"int,void,bool" placeholder:"TYPE"`
	Link    bool     `help:"Build all the files as one library."`
	argumentFlags
	linkFlags
	checkFlags
}

func (*callCommand) Help() string {
	return `Each file gets a fresh, confined process: dlopen, dlsym, the call, dlclose.

Each --arg is as for "loader launch". A buffer is device memory, or with ",host" ordinary memory.

Examples:

	loader call libmine.so --symbol selfTest --expect 1
	loader call solve.cu --symbol solve --arg x.npy --arg f32:1024,want=y.npy --arg 1024
	loader call build/*.so --timeout 5s --junit results.xml
	loader call --link main.hip util.cc -lm --symbol main -- --size 1024`
}

func (c *callCommand) Run(a *app) error {
	sources, err := expandPatterns(c.Files...)
	if err != nil {
		return err
	}
	if c.Link {
		sources = [][]string{slices.Concat(sources...)}
		if i := slices.IndexFunc(sources[0], func(f string) bool { return !compile.IsSource(f) }); i >= 0 {
			return errors.New("--link builds sources, and " + sources[0][i] + " is none; link a library with -L and -l")
		}
	}
	checks, err := c.variants(a, sources, func(files []string, v sweep.Variant) (engine.Check, error) {
		return engine.Check{
			Name:   strings.Join(files, " "),
			Code:   engine.Call{Files: files, Options: v.Options(), LinkOptions: c.linkOptions(), Symbol: c.Symbol, Argv: a.passed},
			Expect: engine.Expect{Result: c.Expect, Returns: *cmp.Or(c.Returns, new(""))},
		}, nil
	})
	if err != nil {
		return err
	}
	return c.run(a, checks, nil)
}
