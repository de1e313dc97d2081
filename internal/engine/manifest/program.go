package manifest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/internal/engine"
	"github.com/hiploader/hiploader/internal/engine/argument"
)

// programKeys are those that mean something for an executable, which is neither compiled nor given buffers.
var programKeys = []string{
	"name", "program", "each-test", "args", "expect", "runs", "timeout", "memory", "scratch", "processes", "backend", "env", "fault", "phase",
}

// owns reports whether the check's own table gives that key, under any spelling.
func (d *draft) owns(key string, given table) bool { return given[d.places[key].key] != nil }

func (d *draft) programCheck(given table, at place) (engine.Check, error) {
	for _, spelling := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(programKeys, canonical(spelling)) {
			return engine.Check{}, at.of(spelling).errorf("%s is not for a program, whose keys are %s", spelling, strings.Join(programKeys, ", "))
		}
	}
	program, check := d.program, d.check
	check.Name, check.Args = cmp.Or(check.Name, program.Path), argument.List{}
	if program.Path = argument.Resolve(d.dir, program.Path); !strings.Contains(program.Path, "/") {
		program.Path = "./" + program.Path // and not a command in PATH
	}
	// The defaults may hold the arguments of kernels and functions.
	if d.owns("args", given) || d.places["args"].table == d.places["program"].table {
		program.Args = d.args
	}
	check.Code = program
	if err := check.Validate(); err != nil {
		return check, cmp.Or(d.places["expect"], at).errorf("%w", err)
	}
	return check, nil
}
