// Package vendorcc builds shared libraries with nvcc and hipcc.
//
// Both run their steps through a shell, and nvcc splits values at commas. So
// the user's words reach them only in response files, and sources under names
// of our own.
package vendorcc

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/falloff"
	"github.com/hiploader/hiploader/internal/compile/option"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
)

// A vendor knows how its compiler is told things.
type vendor interface {
	// take sorts an option that means the same to no other compiler, and reports whether it was one.
	take(o *options, name, value string) bool
	// extraSources are compiled into every library.
	extraSources() []driver.SourceFile
	// wrapCalls returns a source that depends on what the objects call, which may be empty, and the linker's options for it.
	wrapCalls(b *build, objects []string) (source driver.SourceFile, linker []string)
	// compile and link give the compiler's arguments, and those for a response file.
	compile(b *build, source driver.SourceFile) (direct, filed []string)
	link(b *build) (direct, filed []string)
	// translate makes an object file of a source, with its functions marked by package falloff.
	translate(u *unit, text string) (log string, err error)
	responseFile(path string) []string
}

type compiler struct {
	vendor
	path   string
	target driver.Target
	kit    toolkit.Toolkit
}

// NewLibrary makes a compiler of shared libraries for an NVIDIA or AMD target.
func NewLibrary(target driver.Target) (run.Compiler[driver.Library], error) {
	c, find := &compiler{vendor: nvcc{}, target: target}, toolkit.CUDA
	if target.Backend == driver.AMD {
		c.vendor, find = hipcc{}, toolkit.ROCm
	}
	var err error
	if c.kit, err = find(); err != nil {
		return nil, err
	}
	if c.path, err = c.kit.Compiler(); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *compiler) Identity() string {
	host, _ := exec.LookPath("gcc") // hipcc needs none
	return run.Identity(c.path, host)
}

// build is one compile, in a scratch folder.
type build struct {
	*compiler
	options
	scratch run.Scratch
	alone   bool // as falloff.IsAlone says
}

func (c *compiler) Compile(scratch run.Scratch, l driver.Library) (output run.Output, err error) {
	b := &build{compiler: c, scratch: scratch, alone: falloff.IsAlone(l)}
	if b.options, err = c.parse(slices.Concat(l.Options, l.LinkOptions)); err != nil {
		return output, err
	}

	sources := slices.Concat(l.Files, c.extraSources())
	objects, logs := make([]string, len(sources)), make([]string, len(sources))
	err = run.Each(len(sources), func(i int) (err error) {
		stem := fmt.Sprintf("source%d", i)
		objects[i] = b.scratch.Path(stem + ".o")
		logs[i], err = b.compileObject(sources[i], stem)
		return err
	})
	if err != nil {
		return output, err
	}

	wrappers, wrapping := c.wrapCalls(b, objects)
	if wrappers.Text != "" {
		if _, err := b.compileObject(wrappers, "calls"); err != nil {
			return output, err
		}
		objects = append(objects, b.scratch.Path("calls.o"))
	}

	library, linkerRead := b.scratch.Path("library.so"), b.scratch.Path("linker.read")
	direct, filed := c.link(b)
	filed = slices.Concat(filed, wrapping, b.linker, run.ListLinkerReads(linkerRead), []string{"-Xlinker", "--version-script=" + scratch.Header("hiploader/private.map")})
	linkLog, err := b.run("link", slices.Concat(direct, []string{"-shared", "-o", library}, objects), filed)
	if err != nil {
		return output, err
	}
	output.Log = strings.Join(logs, "") + linkLog
	if output.Image, err = os.ReadFile(library); err != nil {
		return output, err
	}
	depFiles, _ := fs.Glob(os.DirFS(string(scratch)), "*.read") // the pattern is well formed
	for i, name := range depFiles {
		depFiles[i] = scratch.Path(name)
	}
	output.Read, err = scratch.Dependencies(depFiles...)
	output.AssemblerUnlisted = c.target.Backend == driver.AMD
	return output, err
}

// unit is one source of a build.
type unit struct {
	*build
	source driver.SourceFile
	stem   string   // of its files in the scratch folder
	direct []string // on the command line
	filed  []string // in a response file
}

func (b *build) compileObject(source driver.SourceFile, stem string) (string, error) {
	standard := b.cxxStandard
	if isC(source) {
		standard = b.cStandard
	}
	u := &unit{build: b, source: source, stem: stem}
	u.direct, u.filed = b.compile(b, source)
	u.filed = slices.Concat(option.HostFlags, b.typeFlags(source), []string{"-iquote", filepath.Dir(source.Path)}, b.host, u.filed, standard)
	return b.translate(u, b.prologue(source)+run.Named(source.Path, source.Text))
}

func (u *unit) path(extension string) string { return u.scratch.Path(u.stem + extension) }

// step runs the compiler on a text, which it saves with the extension.
func (u *unit) step(text, extension string, direct, filed []string) (string, error) {
	input, err := u.scratch.Write(u.stem+extension, text)
	if err != nil {
		return "", err
	}
	return u.run(u.stem, slices.Concat(direct, []string{input}), slices.Concat(u.filed, filed))
}

func (u *unit) listReads() []string { return []string{"-MD", "-MF", u.path(".read")} }

// typeFlags are for the host code alone.
func (b *build) typeFlags(source driver.SourceFile) []string {
	clang := b.target.Backend == driver.AMD
	if clang && !isC(source) {
		return []string{"-Xarch_host", "-g2"}
	}
	return option.TypeFlags(clang, b.host)
}

func isC(source driver.SourceFile) bool { return run.Extension(source.Path) == ".c" }

// prologue does the work of -include, which nvcc would apply again to its own output.
func (b *build) prologue(source driver.SourceFile) string {
	var text strings.Builder
	if run.Extension(source.Path) == ".hip" {
		text.WriteString("#include <hip/hip_runtime.h>\n")
	}
	for _, header := range b.forced {
		fmt.Fprintf(&text, "#include \"%s\"\n", header)
	}
	return text.String()
}

var responseQuoting = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (b *build) run(step string, direct, filed []string) (string, error) {
	var words strings.Builder
	for _, word := range filed {
		fmt.Fprintf(&words, "\"%s\"\n", responseQuoting.Replace(word))
	}
	file, err := b.scratch.Write(step+".options", words.String())
	if err != nil {
		return "", err
	}
	return b.scratch.Run(b.path, slices.Concat(direct, b.responseFile(file))...)
}
