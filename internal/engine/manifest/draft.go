package manifest

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/engine"
	"github.com/hiploader/hiploader/internal/engine/argument"
	"github.com/hiploader/hiploader/internal/engine/launch"
	"github.com/hiploader/hiploader/internal/engine/sweep"
)

// draft is a check whose keys are still being read. A key replaces its field
// whole, so a copy of the defaults' draft can share their slices.
type draft struct {
	dir    string
	places map[string]place // of the keys that were given, by canonical name

	check   engine.Check
	launch  launch.Spec
	call    engine.Call
	program engine.Program

	files, args, set           []string
	includes, defines, options []string
	libraries, libraryPaths    []string
	shared                     int64
	seed                       int
	link                       bool
	code, filename             string

	reference string
	sweep     sweep.Sweep
	templates map[string][]string // values with braces, by their keys' canonical names
}

func newDraft(dir string) draft {
	return draft{dir: dir, check: engine.Check{Dir: dir}, places: map[string]place{}, templates: map[string][]string{}}
}

func (d *draft) apply(given table, at place) error {
	for _, spelling := range slices.Sorted(maps.Keys(given)) {
		name, here := canonical(spelling), at.of(spelling)
		key, known := keys[name]
		if !known {
			return here.errorf("%w", cmp.Or(commandLineOnly(name), unknown("key", spelling, slices.Sorted(maps.Keys(keys)))))
		}
		if name == "library" || name == "code" {
			name = "source"
		}
		if other, ok := d.places[name]; ok && other.table == at.table {
			return here.errorf("%s and %s are both given; keep one", other.key, spelling)
		}
		if d.places[name] = here; d.keepTemplate(name, given[spelling]) {
			continue
		}
		if err := key.set(d, given[spelling]); err != nil {
			return here.errorf("%s: %w", spelling, err)
		}
	}
	return nil
}

// build makes a check of a draft that has all its keys. given are its own.
func (d draft) build(given table, at place) (check engine.Check, err error) {
	kind := d.kind(given)
	if kind == programs {
		return d.programCheck(given, at)
	}
	for _, spelling := range slices.Sorted(maps.Keys(given)) {
		if own := keys[canonical(spelling)].kind; own != either && own != kind {
			return check, at.of(spelling).errorf("%s is for a %s, but this check is a %s: only a launch has a kernel, only a call a symbol, and only a program tests", spelling, own, kind)
		}
	}
	if err := d.useCode(); err != nil {
		return check, err
	}
	if len(d.files) == 0 {
		return check, at.errorf(`the check has no file; add source = "FILE" or library = "FILE"`)
	}
	if d.check.Expect.Phase != "" && d.check.Expect.Fault == "" && given["phase"] != nil {
		return check, at.of("phase").errorf(`phase says where a fault is expected; add one, such as fault = "crash"`)
	}
	options, err := d.compilerOptions()
	if err != nil {
		return check, at.errorf("%w", err)
	}
	if kind == launches {
		d.check.Name = cmp.Or(d.check.Name, d.launch.Kernel)
		d.check.Code, err = d.launchCode(options, at)
	} else {
		d.check.Name = cmp.Or(d.check.Name, strings.Join(d.files, " "))
		d.check.Code, err = d.callCode(options, at)
	}
	if err != nil {
		return check, err
	}
	if err := d.check.Validate(); err != nil {
		if kind == calls {
			at = cmp.Or(d.places["expect"], at)
		}
		return check, at.errorf("%w", err)
	}
	return d.check, nil
}

// kind lets a check's own keys outweigh a kernel in the defaults.
func (d *draft) kind(given table) kind {
	if given["program"] != nil || d.program.Path != "" && given["kernel"] == nil && given["symbol"] == nil && !d.owns("source", given) {
		return programs
	}
	ownCall := given["library"] != nil || given["symbol"] != nil
	if given["kernel"] != nil || d.launch.Kernel != "" && !ownCall {
		return launches
	}
	return calls
}

func (d *draft) paths(prefix string, paths []string) (resolved []string) {
	for _, path := range paths {
		resolved = append(resolved, prefix+argument.Resolve(d.dir, path))
	}
	return resolved
}

func (d *draft) compilerOptions() ([]string, error) {
	if slices.Contains(slices.Concat(d.includes, d.defines, d.libraries, d.libraryPaths), "") {
		return nil, errors.New("include, define, link-library and library-path take no empty text")
	}
	options := d.paths("-I", d.includes)
	for _, macro := range d.defines {
		options = append(options, "-D"+macro)
	}
	for _, option := range d.options {
		if folder, ok := strings.CutPrefix(option, "-I"); ok {
			option = "-I" + argument.Resolve(d.dir, folder)
		}
		options = append(options, option)
	}
	return options, nil
}

// launchCode also parses the check's arguments.
func (d *draft) launchCode(options []string, at place) (engine.Code, error) {
	spec, list := d.launch, &d.check.Args
	if spec.Shape.Grid == (hip.Dim3{}) || spec.Shape.Block == (hip.Dim3{}) {
		return nil, at.errorf("a launch needs a grid and a block, such as grid = 4 and block = 256")
	}
	if len(d.files) > 1 {
		return nil, d.places["source"].errorf("a launch takes one file, which may include others")
	}
	spec.File, spec.Options = argument.Resolve(d.dir, d.files[0]), options
	spec.Shape.SharedBytes = int(d.shared)
	err := d.parseArgs()
	if err != nil {
		return nil, err
	}
	if list.Set, err = argument.ParseSettings(d.set, d.dir); err != nil {
		return nil, d.places["set"].errorf("%w", err)
	}
	return engine.Launch{Spec: spec}, nil
}

func (d *draft) parseArgs() (err error) {
	list := &d.check.Args
	list.Seed = uint64(d.seed)
	if list.Args, err = argument.Parse(d.args, d.dir); err != nil {
		return d.places["args"].errorf("%w", err)
	}
	_, _, saved := list.Files()
	for _, path := range saved {
		if err := checkOutput(d.check.Dir, path); err != nil {
			return d.places["args"].errorf("%w", err)
		}
	}
	return nil
}

func (d *draft) callCode(options []string, at place) (engine.Code, error) {
	call := d.call
	call.Files, call.Options, call.LinkOptions = d.paths("", d.files), options, d.paths("-L", d.libraryPaths)
	for _, library := range d.libraries {
		call.LinkOptions = append(call.LinkOptions, "-l"+library)
	}
	// The arguments in the defaults may be meant for launches, or for main.
	inherited, besideSymbol := d.places["args"].table != at.table, d.places["args"].table == d.places["symbol"].table
	if call.Symbol == "main" {
		call.Argv = d.args
	} else if err := d.parseArgs(); err != nil {
		if !inherited || besideSymbol {
			return nil, err
		}
		d.check.Args.Args = nil
	} else if inherited && (call.Symbol == "" || d.launch.Kernel != "" || d.launch.Shape.Grid != hip.Dim3{}) {
		call.Inherits = engine.IfDeclared
	} else if inherited {
		call.Inherits = engine.UnlessRefused
	}
	if len(d.check.Args.Args) == 0 {
		if d.places["repeat"].table == at.table {
			return nil, d.places["repeat"].errorf("repeat times a kernel, or a function that has args")
		}
		d.check.Timing.Repeat = 0
	}
	if len(d.files) > 1 && (d.places["link"] != place{} && !d.link || slices.ContainsFunc(d.files, isBuilt)) {
		return nil, d.places["source"].errorf("several files must be sources that are linked as one; otherwise give each a check of its own")
	}
	return call, nil
}

func isBuilt(path string) bool { return !compile.IsSource(path) }
