package main

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/engine"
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
	args, err := c.list()
	if err != nil {
		return err
	}
	check := func(files ...string) engine.Check {
		return engine.Check{
			Name:   strings.Join(files, " "),
			Code:   engine.Call{Files: files, LinkOptions: c.linkOptions(), Symbol: c.Symbol, Argv: a.passed},
			Args:   args,
			Timing: c.timing(),
			Expect: engine.Expect{Result: c.Expect, Returns: *cmp.Or(c.Returns, new(""))},
		}
	}
	if err := new(check(c.Files...)).Validate(); err != nil {
		return err
	}
	if c.Link {
		if i := slices.IndexFunc(c.Files, func(f string) bool { return !compile.IsSource(f) }); i >= 0 {
			return errors.New("--link builds sources, and " + c.Files[i] + " is none; link a library with -L and -l")
		}
		return c.runOne(a, check(c.Files...))
	}
	checks, definition := make([]engine.Check, len(c.Files)), a.definition()
	for i, file := range c.Files {
		checks[i] = check(file)
		checks[i].Definition, checks[i].Command = definition, a.command([]string{file})
	}
	return c.run(a, checks, nil)
}
