package codeobject

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"strings"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/round"
)

const (
	amdTriple       = "amdgcn-amd-amdhsa--"
	amdNoteOwner    = "AMDGPU\x00"
	amdNoteMetadata = 32
	amdMaxNesting   = 16
)

// amdMetadata is described under "Code Object V4 Metadata" in LLVM's AMDGPU guide.
type amdMetadata struct {
	Target  string      `msgpack:"amdhsa.target"`
	Kernels []amdKernel `msgpack:"amdhsa.kernels"`
}

type amdKernel struct {
	Name          string   `msgpack:".name"`
	Args          []amdArg `msgpack:".args"`
	StaticShared  int      `msgpack:".group_segment_fixed_size"`
	MaxThreads    int      `msgpack:".max_flat_workgroup_size"`
	RequiredBlock [3]int   `msgpack:".reqd_workgroup_size"`
	WarpSize      int      `msgpack:".wavefront_size"`
	Registers     uint16   `msgpack:".vgpr_count"`
	StackBytes    int      `msgpack:".private_segment_fixed_size"`
}

type amdArg struct {
	Offset int    `msgpack:".offset"`
	Size   int    `msgpack:".size"`
	Kind   string `msgpack:".value_kind"`
}

// checkNesting walks one msgpack value. The decoder would recurse without limit,
// and allocate whatever length a list claims.
func checkNesting(decoder *msgpack.Decoder, depth int) error {
	code, err := decoder.PeekCode()
	var count int
	switch {
	case err != nil:
	case depth == 0:
		err = errors.New("it is nested too deeply")
	case msgpcode.IsFixedArray(code), code == msgpcode.Array16, code == msgpcode.Array32:
		count, err = decoder.DecodeArrayLen()
	case msgpcode.IsFixedMap(code), code == msgpcode.Map16, code == msgpcode.Map32:
		count, err = decoder.DecodeMapLen()
		count *= 2
	default:
		err = decoder.Skip()
	}
	for ; count > 0 && err == nil; count-- {
		err = checkNesting(decoder, depth-1)
	}
	return err
}

func readAMDGPU(f *elfFile) (*Object, error) {
	note := f.note(amdNoteOwner, amdNoteMetadata)
	if note == nil {
		return nil, errors.New("the AMDGPU file has no metadata: it is corrupt, or older than code object version 4")
	}
	var metadata amdMetadata
	err := checkNesting(msgpack.NewDecoder(bytes.NewReader(note)), amdMaxNesting)
	if err == nil {
		err = msgpack.Unmarshal(note, &metadata)
	}
	if err != nil {
		return nil, fmt.Errorf("its AMDGPU metadata is corrupt: %w", err)
	}
	arch, ok := strings.CutPrefix(metadata.Target, amdTriple)
	if !ok {
		return nil, errors.New("the AMDGPU file names no HSA target: it is corrupt, or older than code object version 4")
	}
	object := &Object{Format: FormatAMDGPU, Target: driver.Target{Backend: driver.AMD, Arch: arch}}
	for _, k := range metadata.Kernels {
		object.WarpSize = k.WarpSize
		kernel := Kernel{Name: k.Name, Params: k.params(), MaxThreads: k.MaxThreads, StaticShared: k.StaticShared, RequiredBlock: k.RequiredBlock}
		kernel.Resources = kernel.resources(object.Target, int(k.Registers), k.StackBytes)
		object.Kernels = append(object.Kernels, kernel)
	}
	sortKernels(object.Kernels)
	for symbol := range f.symbols(elf.SHT_DYNSYM) {
		if symbol.section != nil && symbol.kind == elf.STT_OBJECT && !isAMDInternal(symbol.name) {
			object.Globals = append(object.Globals, Global{Name: symbol.name, Size: int(symbol.size)})
		}
	}
	return object, nil
}

func (k amdKernel) params() []Param {
	var params []Param
	for _, arg := range k.Args {
		param := Param{Offset: arg.Offset, Type: Type{Size: arg.Size}}
		switch {
		case strings.HasPrefix(arg.Kind, "hidden_"): // the runtime supplies these
			continue
		case arg.Kind == "global_buffer":
			param.Kind = Pointer
		case arg.Kind == "by_value":
			param.Kind = ByValue
		}
		params = append(params, param)
	}
	return params
}

// isAMDInternal is true of kernel descriptors and the compiler's bookkeeping.
func isAMDInternal(name string) bool {
	return strings.HasSuffix(name, ".kd") || strings.HasPrefix(name, "__hip_cuid_") || strings.Contains(name, "__amdgcn_name_expr_")
}

// note is the body of the first note of an owner and type, or nil.
func (f *elfFile) note(owner string, kind uint32) []byte {
	const headerSize, alignment = 12, 4
	for _, section := range f.sections {
		for notes := section.data; section.kind == elf.SHT_NOTE && len(notes) > 0; {
			name := span(notes, headerSize, uint64(le.Uint32(notes)))
			start := headerSize + round.Up(len(name), alignment)
			body := span(notes, uint64(start), uint64(le.Uint32(notes[4:])))
			if le.Uint32(notes[8:]) == kind && bytes.Equal(name, []byte(owner)) {
				return body
			}
			notes = notes[min(start+round.Up(len(body), alignment), len(notes)):]
		}
	}
	return nil
}
