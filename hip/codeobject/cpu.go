package codeobject

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/ianlancetaylor/demangle"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/isa"
)

// A CPU object is a shared library with a section that holds its CPUManifest as JSON.
const (
	CPUSection = ".hiploader"
	// CPUVersion covers the manifest and the way that the driver calls a kernel.
	CPUVersion = 1
)

// CPUManifest describes the device code in a CPU object. Addresses count from
// where the object is loaded.
type CPUManifest struct {
	Version int `json:"version"`
	// Arch is the instruction set that the code needs, such as "x86-64-v3".
	Arch     string `json:"arch"`
	WarpSize int    `json:"warp_size"`
	// Library is set if there is host code too.
	Library bool              `json:"library,omitempty"`
	Kernels []CPUKernel       `json:"kernels"`
	Globals []CPUGlobal       `json:"globals,omitempty"`
	Names   map[string]string `json:"names,omitempty"`
	// Checks is nil unless the object was built for checked mode.
	Checks *CPUChecks `json:"instrumented,omitempty"`
}

// CPUVariablePadding is how many unused bytes follow each of CPUChecks.Variables.
const CPUVariablePadding = 1024

// CPUChecks describes the instrumented copy of the device code, which checked mode runs.
type CPUChecks struct {
	// Refusal says why there is no such copy, if so.
	Refusal string `json:"refusal,omitempty"`
	// Variables are those that kernels name, which include static ones.
	Variables []CPUGlobal `json:"variables,omitempty"`
	// OtherMemory is set if kernels may get memory that the driver does not know of, as from malloc.
	OtherMemory bool `json:"other_memory,omitempty"`

	// The rest are thread-local. Shared has the __shared__ variables, and with no name the dynamic shared
	// memory. State has the runtime's own, of which the one at Anchor tells the driver where they all are.
	Shared []CPUGlobal `json:"shared,omitempty"`
	State  []CPUGlobal `json:"state,omitempty"`
	Anchor uint64      `json:"anchor,omitempty"`
	// Padding is how many unused bytes lie on each side of each of Shared.
	Padding uint64 `json:"padding,omitempty"`
}

// CPUKernelChecks describes the instrumented copy of a kernel.
type CPUKernelChecks struct {
	// Refusal says why it cannot run, if so.
	Refusal string `json:"refusal,omitempty"`
	Record  uint64 `json:"record"`
	// Shared has the indexes in CPUChecks.Shared of the variables that it may use.
	Shared []int `json:"shared,omitempty"`
}

// CPUKernel is a kernel in a CPU object. Address is that of the C++ function, and Record is that of the
// entry through which the driver runs it.
type CPUKernel struct {
	Kernel
	Address uint64 `json:"address"`
	Record  uint64 `json:"record"`
	// Checks is nil if the object has no instrumented code.
	Checks *CPUKernelChecks `json:"instrumented,omitempty"`
}

// CPUGlobal is a variable and its address.
type CPUGlobal struct {
	Global
	Address uint64 `json:"address"`
}

// ReadCPUManifest fails with the code [driver.InvalidImage] if image is no CPU object.
func ReadCPUManifest(image []byte) (manifest *CPUManifest, err error) {
	defer reportInvalid(&err)
	f, err := parseELF(image)
	if err != nil {
		return nil, err
	}
	if manifest, err = f.cpuManifest(); manifest == nil && err == nil {
		err = errors.New("it was not built for the CPU device")
	}
	return manifest, err
}

// cpuManifest is nil if the file has none.
func (f *elfFile) cpuManifest() (*CPUManifest, error) {
	section := f.section(CPUSection)
	if section == nil {
		return nil, nil
	}
	var manifest CPUManifest
	err := json.Unmarshal(section.data, &manifest)
	switch {
	case manifest.Version > CPUVersion:
		return nil, fmt.Errorf("it is a CPU object of version %d, and this release reads up to version %d", manifest.Version, CPUVersion)
	case err != nil, manifest.Version < 1, manifest.Arch == "":
		return nil, errTruncated
	}
	return &manifest, nil
}

// Target is what the code was built for.
func (m *CPUManifest) Target() driver.Target {
	return driver.Target{Backend: driver.CPU, Arch: m.Arch, WarpSize: m.WarpSize}
}

func (m *CPUManifest) object() *Object {
	object := &Object{Format: FormatCPU, Target: m.Target(), Names: m.Names}
	for _, kernel := range m.Kernels {
		object.Kernels = append(object.Kernels, kernel.Kernel)
	}
	for _, global := range m.Globals {
		object.Globals = append(object.Globals, global.Global)
	}
	return object
}

// readCPU returns nil, and no error, for a host ELF file that is not a CPU object.
func readCPU(f *elfFile) (*Object, error) {
	manifest, err := f.cpuManifest()
	if manifest == nil || manifest.Library {
		return nil, err
	}
	return manifest.object(), nil
}

// addCPULibrary adds the device code of a library that was built for the CPU device.
func (file *File) addCPULibrary(f *elfFile, image []byte) error {
	manifest, err := f.cpuManifest()
	if manifest == nil {
		return err
	}
	object := manifest.object()
	object.Image = image
	if err := object.describe(Notes{}); err != nil {
		return err
	}
	file.Objects = append(file.Objects, *object)
	return nil
}

// cpuFits asks this processor, since a CPU device is always on this machine.
func cpuFits(object *Object, device driver.Target) bool {
	level, _ := isa.Find(object.Arch)
	return (level.Present || object.Arch == device.Arch && device.Arch != isa.Family()) &&
		object.WarpSize == cmp.Or(device.WarpSize, isa.DefaultWarpSize)
}

// ArgumentSignature decodes the parameters of the function type that is a
// template argument in a lowered name: that of "Of<void(float*, int)>::member".
func ArgumentSignature(mangled string) (params []Param, ok bool) {
	ast := parseMangled(mangled)
	if ast == nil {
		return nil, false
	}
	ast.Traverse(func(node demangle.AST) bool {
		if template, isTemplate := node.(*demangle.Template); isTemplate && !ok && len(template.Args) == 1 {
			if function, isFunction := template.Args[0].(*demangle.FunctionType); isFunction {
				params, ok = appendParams([]Param{}, function.Args, false), true
			}
		}
		return !ok
	})
	return params, ok
}
