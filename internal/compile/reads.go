package compile

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/option"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/process/sandbox"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// OptionPaths lists the folders and files that options such as -I, -include and -L name.
func OptionPaths(options []string) []string {
	return append(option.Folders(options), option.Files(options)...)
}

// SourceFolders lists what a compile of a file may read: its folder and its repository.
func SourceFolders(path string) []string {
	if _, err := os.Stat(path); err != nil && filepath.Dir(path) == "." {
		return nil // only a name for the log
	}
	return []string{filepath.Dir(path), sandbox.Project(filepath.Dir(path))}
}

// named returns the paths of a job's sources, and its options.
func (j job) named() (sources, options []string) {
	if j.Program != nil {
		return []string{j.Program.File}, j.Program.Options
	}
	for _, file := range j.Library.Files {
		sources = append(sources, file.Path)
	}
	return sources, slices.Concat(j.Library.Options, j.Library.LinkOptions)
}

// policy is the sandbox of a job's worker.
func (t Toolchain) policy(j job) sandbox.Policy {
	p := t.Sandbox
	p.Write, p.Net = nil, false
	// A plugin can set NAME=VALUE, and a variable can hold any option.
	p.Env = slices.DeleteFunc(slices.Concat(p.Env, option.Variables), func(entry string) bool { return strings.Contains(entry, "=") })
	for _, entry := range os.Environ() {
		if strings.HasPrefix(entry, "NIX_") { // Nix's compilers are scripts that need these
			p.Env = append(p.Env, entry)
		}
	}
	p.Folders = slices.Concat(p.Folders, OptionPaths(option.FromEnvironment()))
	for _, name := range option.ToolVariables {
		p.Folders = append(p.Folders, filepath.SplitList(os.Getenv(name))...)
	}
	p.NoPrograms = j.usesStockCompiler()
	if t.Untrusted {
		return p
	}
	sources, options := j.named()
	for _, source := range sources {
		p.Folders = append(p.Folders, SourceFolders(source)...)
	}
	p.Folders = append(p.Folders, OptionPaths(options)...)
	return p
}

var plainOption = lazy.Regexp(`^-(?:[DUIlLO].*|-?std=.*|W[-a-z]+|-?fmad=.*|-?use_fast_math|ffast-math)$`)

// usesStockCompiler reports that no option or variable can name a program for the job to run.
func (j job) usesStockCompiler() bool {
	variables := slices.Concat(option.ToolVariables, []string{"CC", "CXX", "CCC_OVERRIDE_OPTIONS"})
	return j.Target.Backend == driver.CPU && j.hasPlainOptions() && !slices.ContainsFunc(variables, func(name string) bool { return os.Getenv(name) != "" })
}

func (j job) hasPlainOptions() bool {
	_, options := j.named()
	return !slices.ContainsFunc(options, func(word string) bool { return !plainOption().MatchString(word) })
}

// mayHideReads reports whether a plugin's options could keep a file off the
// compiler's list of those that it read, as -MMD does.
func (t Toolchain) mayHideReads(j job) bool { return t.Untrusted && !j.hasPlainOptions() }

// checkReads fails unless the job's worker could read each file. It is for the
// reads that the kernel does not see: those of a cached compile, and those of the
// sources, which the host has read in the worker's place. A link could lead anywhere.
func (t Toolchain) checkReads(j job, files []string) error {
	sources, _ := j.named()
	for _, source := range sources {
		if _, err := os.Readlink(source); t.Untrusted || err == nil {
			files = append(slices.Clip(files), source)
		}
	}
	if len(files) == 0 {
		return nil
	}
	workDir, _ := os.Getwd() // if it is gone, it grants nothing
	rules, err := t.policy(j).Rules("", workDir, "")
	if rules == nil {
		return err
	}
	if hint := rules.ReadRefusal(files); hint != "" {
		return &driver.CompileError{Message: "cannot read the source", Hint: hint}
	}
	return nil
}

// Sources returns a function that gives the text of a file of the program, so that a report can quote it.
// The name comes from a plugin, so the result is "" for any file that the program's compile could not read.
func (t Toolchain) Sources(p driver.Program) func(file string) string {
	return func(file string) string {
		named := func(name string) bool {
			return name != "" && strings.HasSuffix("/"+filepath.Clean(file), "/"+filepath.Clean(name))
		}
		main, _ := filepath.Abs(cmp.Or(p.File, run.UnnamedSource)) // if the working folder is gone, no other file is found either
		if path, _ := filepath.Abs(file); p.Source != "" && path == main {
			return p.Source
		}
		if t.checkReads(job{Program: &p}, []string{file}) == nil {
			if text, err := ReadSource(file); err == nil {
				return text
			}
		}
		// A text that was only in memory had its name within the compiler's scratch folder.
		for name, text := range p.Headers {
			if named(name) {
				return text
			}
		}
		if named(cmp.Or(p.File, run.UnnamedSource)) {
			return p.Source
		}
		return ""
	}
}
