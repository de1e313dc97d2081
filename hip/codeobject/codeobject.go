// Package codeobject reads compiled GPU code (PTX, cubins, fatbins, AMDGPU ELF files, offload bundles,
// objects for the CPU device, and shared libraries that hold any of these) and lists its kernels, their
// parameters and its variables. Start with [Read]. It loads and runs nothing, needs no GPU, and treats
// every file as untrusted.
//
// A "lowered" name is the one in the code object: for C++, the mangled name.
package codeobject

import (
	"fmt"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
)

// File is a code object, a bundle of them, or a shared library.
type File struct {
	Format  string   `json:"format"`
	Objects []Object `json:"objects"`
	// Exports lists the symbols that a shared library defines, and Needed the libraries that it depends on.
	Exports []string `json:"exports,omitempty"`
	Needed  []string `json:"needed,omitempty"`
}

// Object is the compiled code for one target: what a device loads as one module.
type Object struct {
	Format string `json:"format"`
	driver.Target
	Kernels []Kernel `json:"kernels"`
	Globals []Global `json:"globals,omitempty"`
	// Names maps the name expressions that it was compiled with to lowered names.
	Names map[string]string `json:"names,omitempty"`
	// Image is what a driver loads. It may share memory with the bytes that were read.
	Image []byte `json:"-"`
	// Stateless says that it is known to have no variable, listed or not, in which one launch could leave something for the next.
	Stateless bool `json:"-"`
	// Checked is the same code for checked mode, if Image is a cubin that has it: a cubin with checks, or PTX to add them to.
	Checked []byte `json:"-"`
	// Unit numbers the source files of a shared library, which has objects for each.
	Unit int `json:"unit,omitempty"`

	names *nameIndex
}

// The formats of files and objects.
const (
	FormatAMDGPU           = "AMDGPU ELF"
	FormatBundle           = "offload bundle"
	FormatCompressedBundle = "compressed offload bundle"
	FormatCubin            = "cubin"
	FormatPTX              = "PTX"
	FormatFatbin           = "fatbin"
	FormatCPU              = "CPU object"
	FormatLibrary          = "shared library"
	FormatHostELF          = "ELF" // a program or an object file
)

// Kernel describes a __global__ function.
type Kernel struct {
	Name   string  `json:"name"`  // lowered
	Label  string  `json:"label"` // demangled, without return type or parameters: "ns::scale<float>"
	Params []Param `json:"params"`
	// MaxThreads is its launch bound, or 0.
	MaxThreads   int `json:"max_threads,omitempty"`
	StaticShared int `json:"static_shared,omitempty"`
	// RequiredBlock is the one shape of block that it takes, as x, y and z, or else zero.
	RequiredBlock [3]int `json:"required_block,omitzero"`
	// Execution says how the CPU device runs it, and why: "as fibers, because it uses goto, on line 7".
	// It is for people, and is empty for a GPU's kernel.
	Execution string `json:"execution,omitempty"`
	// Resources is set for machine code for a GPU. Its occupancy is the most that the kernel's registers allow.
	Resources *driver.Resources `json:"resources,omitempty"`
}

// Global describes a __device__ or __constant__ variable.
type Global struct {
	Name  string `json:"name"`
	Label string `json:"label"`
	Size  int    `json:"size"`
}

// Param is a kernel's parameter. Its Size is always known.
type Param struct {
	Offset int `json:"offset"`
	Type
	// Elem is what a Pointer points to. It is Unknown for void.
	Elem Type `json:"elem,omitzero"`
}

// Type is as much of a C++ type as a file records.
type Type struct {
	Kind     Kind   `json:"kind,omitempty"`
	Size     int    `json:"size,omitempty"`
	Spelling string `json:"type,omitempty"` // "const float*"
}

// Kind classifies C++ types by the arguments that they accept.
type Kind string

// The kinds.
const (
	Unknown Kind = ""
	ByValue Kind = "value" // no pointer, and nothing more is recorded
	Pointer Kind = "pointer"
	Bool    Kind = "bool"
	Char    Kind = "char" // plain char, which has either sign
	Int     Kind = "int"
	Uint    Kind = "uint"
	Float   Kind = "float" // half, float or double
	BFloat  Kind = "bfloat"
	Named   Kind = "named" // a struct, union, enum or vector type
)

// Spell returns the type as it is written in the source. If the file does not record that, it describes the type.
func (t Type) Spell() string {
	switch {
	case t.Spelling != "":
		return t.Spelling
	case t.Kind == Pointer:
		return "a pointer"
	}
	return fmt.Sprintf("a value of %d bytes", t.Size)
}

// SpellParams lists the parameters' types for a message.
func SpellParams(params []Param) string {
	spellings := make([]string, len(params))
	for i, p := range params {
		spellings[i] = p.Spell()
	}
	return strings.Join(spellings, ", ")
}

// PackedSize is the number of bytes that arguments for the parameters take, without tail padding.
func PackedSize(params []Param) (bytes int) {
	for _, p := range params {
		bytes = max(bytes, p.Offset+p.Size)
	}
	return bytes
}
