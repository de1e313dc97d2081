package codeobject

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/round"
	"github.com/hiploader/hiploader/internal/text/ptx"
)

var errUnknownFormat = errors.New("it is not ELF, PTX, a fatbin or an offload bundle")

func readPTX(data []byte) (*Object, error) {
	text := bytes.TrimRight(bytes.TrimPrefix(data, []byte("\ufeff")), "\x00")
	var notes Notes
	if rest, ok := bytes.CutPrefix(text, []byte(notesComment)); ok {
		var line []byte
		var err error
		line, text, _ = bytes.Cut(rest, []byte("\n"))
		if notes, err = parseNotes(line); err != nil {
			return nil, err
		}
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errUnknownFormat
	}
	module, err := ptx.Parse(string(text))
	if errors.Is(err, ptx.ErrNotPTX) {
		return nil, errUnknownFormat
	}
	if err != nil {
		return nil, err
	}
	object := &Object{Format: FormatPTX, Image: slices.Concat(text, []byte{0})}
	object.Target = driver.Target{Backend: driver.NVIDIA, Arch: strings.Replace(module.Target[0], "sm_", "compute_", 1), WarpSize: nvidiaWarpSize}
	if _, ok := parseNVIDIAArch(object.Arch); !ok {
		return nil, fmt.Errorf("its .target is %.20q, and not one such as sm_90", module.Target[0])
	}
	for f := range module.Functions {
		if f.Kernel {
			object.Kernels = append(object.Kernels, ptxKernel(module, f))
		}
	}
	for v := range module.Variables {
		if (v.Space == "global" || v.Space == "const") && !v.Extern && v.Bytes > 0 && !isNVIDIAInternal(v.Name) {
			object.Globals = append(object.Globals, Global{Name: v.Name, Size: v.Bytes})
		}
	}
	sortKernels(object.Kernels)
	return object, object.describe(notes)
}

func ptxKernel(module *ptx.Module, f *ptx.Function) Kernel {
	kernel, end := Kernel{Name: f.Name}, 0
	for _, v := range f.Params {
		param := Param{Offset: round.Up(end, v.Align), Type: Type{Kind: ByValue, Size: v.Bytes}}
		if kind, known := ptxKinds[v.Type]; v.Pointer {
			param.Kind = Pointer
		} else if known && !v.Array {
			param.Kind = kind
		}
		kernel.Params, end = append(kernel.Params, param), param.Offset+param.Size
	}
	for _, directive := range []string{"maxntid", "reqntid"} {
		if shape := [3]int{1, 1, 1}; copy(shape[:], f.Tuning[directive]) > 0 {
			kernel.limitBlock(shape, directive == "reqntid")
		}
	}
	for _, v := range f.Shared(module) {
		if v.Bytes > 0 {
			kernel.StaticShared = round.Up(kernel.StaticShared, v.Align) + v.Bytes
		}
	}
	return kernel
}

// ptxKinds says what a type tells of a parameter. Compilers write every integer
// as unsigned, a pointer as a 64-bit integer, and at times a float as bits.
var ptxKinds = map[string]Kind{"b64": Unknown, "u64": Unknown, "s64": Unknown, "f16": Float, "f32": Float, "f64": Float}
