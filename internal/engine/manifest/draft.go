package manifest

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/engine"
	"github.com/hiploader/hiploader/internal/engine/launch"
)

// draft is a check whose keys are still being read. A key replaces its field
// whole, so a copy of the defaults' draft can share their slices.
type draft struct {
	dir    string
	places map[string]place // of the keys that were given, by canonical name

	check  engine.Check
	launch launch.Check
	call   host.Call

	files, args, set           []string
	includes, defines, options []string
	libraries, libraryPaths    []string
	shared                     int64
	seed                       int
	link                       bool
}

func newDraft(dir string) draft {
	return draft{dir: dir, places: map[string]place{}}
}

func (d *draft) apply(given table, at place) error {
	for _, spelling := range slices.Sorted(maps.Keys(given)) {
		name, here := canonical(spelling), at.of(spelling)
		key, known := keys[name]
		if !known {
			return here.errorf("%w", cmp.Or(commandLineOnly(name), unknown("key", spelling, slices.Sorted(maps.Keys(keys)))))
		}
		if name == "library" {
			name = "source"
		}
		if other, ok := d.places[name]; ok && other.table == at.table {
			return here.errorf("%s and %s are both given; keep one", other.key, spelling)
		}
		if err := key.set(d, given[spelling]); err != nil {
			return here.errorf("%s: %w", spelling, err)
		}
		d.places[name] = here
	}
	return nil
}

// build makes a check of these defaults and its own keys.
func (d draft) build(given table, at place) (check engine.Check, err error) {
	d.places = maps.Clone(d.places)
	if err := d.apply(given, at); err != nil {
		return check, err
	}
	kind := d.kind(given)
	for _, spelling := range slices.Sorted(maps.Keys(given)) {
		if own := keys[canonical(spelling)].kind; own != either && own != kind {
			return check, at.of(spelling).errorf("%s is for a %s, but this check is a %s: only a launch has a kernel, and only a call a symbol", spelling, own, kind)
		}
	}
	if len(d.files) == 0 {
		return check, at.errorf(`the check has no file; add source = "FILE" or library = "FILE"`)
	}
	if d.check.Phase != "" && d.check.Fault == "" && given["phase"] != nil {
		return check, at.of("phase").errorf(`phase says where a fault is expected; add one, such as fault = "crash"`)
	}
	options, err := d.compilerOptions()
	if err != nil {
		return check, at.errorf("%w", err)
	}
	if kind == launches {
		d.check.Name = cmp.Or(d.check.Name, d.launch.Kernel)
		d.check.Work, err = d.launchWork(options, at)
	} else {
		d.check.Name = cmp.Or(d.check.Name, strings.Join(d.files, " "))
		d.check.Work, err = d.callWork(options, at)
	}
	return d.check, err
}

// kind lets a check's own keys outweigh a kernel in the defaults.
func (d *draft) kind(given table) kind {
	ownCall := given["library"] != nil || given["symbol"] != nil
	if given["kernel"] != nil || d.launch.Kernel != "" && !ownCall {
		return launches
	}
	return calls
}

func (d *draft) paths(prefix string, paths []string) (resolved []string) {
	for _, path := range paths {
		resolved = append(resolved, prefix+launch.Resolve(d.dir, path))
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
			option = "-I" + launch.Resolve(d.dir, folder)
		}
		options = append(options, option)
	}
	return options, nil
}

func (d *draft) launchWork(options []string, at place) (engine.Work, error) {
	check := d.launch
	if check.Shape.Grid == (hip.Dim3{}) || check.Shape.Block == (hip.Dim3{}) {
		return nil, at.errorf("a launch needs a grid and a block, such as grid = 4 and block = 256")
	}
	if len(d.files) > 1 {
		return nil, d.places["source"].errorf("a launch takes one file, which may include others")
	}
	check.File, check.Options = launch.Resolve(d.dir, d.files[0]), options
	check.Shape.SharedBytes, check.Seed = int(d.shared), uint64(d.seed)
	check.Args = make([]launch.Arg, len(d.args))
	for i, text := range d.args {
		var err error
		if check.Args[i], err = launch.ParseArg(text, d.dir); err != nil {
			return nil, d.places["args"].errorf("%w", err)
		}
	}
	for _, path := range check.Outputs() {
		if err := checkOutput(d.dir, path); err != nil {
			return nil, d.places["args"].errorf("%w", err)
		}
	}
	for _, text := range d.set {
		setting, err := launch.ParseSetting(text, d.dir)
		if err != nil {
			return nil, d.places["set"].errorf("%w", err)
		}
		check.Set = append(check.Set, setting)
	}
	if err := check.Validate(); err != nil {
		return nil, at.errorf("%w", err)
	}
	return engine.Launch{Check: &check}, nil
}

func (d *draft) callWork(options []string, at place) (engine.Work, error) {
	work := engine.Call{Files: d.paths("", d.files), Options: options, LinkOptions: d.paths("-L", d.libraryPaths), Call: d.call}
	for _, library := range d.libraries {
		work.LinkOptions = append(work.LinkOptions, "-l"+library)
	}
	// Defaults may hold the arguments of launches.
	if work.Symbol == "main" || d.places["args"].table == at.table {
		work.Args = d.args
	}
	if len(d.files) > 1 && (d.places["link"] != place{} && !d.link || slices.ContainsFunc(d.files, isBuilt)) {
		return nil, d.places["source"].errorf("several files must be sources that are linked as one; otherwise give each a check of its own")
	}
	if err := work.Validate(); err != nil {
		return nil, cmp.Or(d.places["expect"], at).errorf("%w", err)
	}
	return work, nil
}

func isBuilt(path string) bool { return !compile.IsSource(path) }
