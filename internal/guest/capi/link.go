package capi

import (
	"encoding/json"
	"maps"
	"os"
	"slices"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// The compilers have no bitcode in common, so a program that is to be linked
// is kept as source, and a link compiles its inputs as one program.

const (
	relocatableOption = "-fgpu-rdc"
	bitcodeFormat     = 1
	bitcodeInput      = 100 // HIPRTC_JIT_INPUT_LLVM_BITCODE
)

type bitcode struct {
	Format  int               `json:"hiploader_bitcode"`
	Source  string            `json:"source"`
	File    string            `json:"file"`
	Headers map[string]string `json:"headers"`
	Names   []string          `json:"names"`
	Options []string          `json:"options"`
}

// unresolved matches the messages of linkers, ptxas and our own check about an undefined symbol.
var unresolved = lazy.Regexp(`undefined (reference|symbol)|Unresolved extern`)

func (rt *hipRuntime) compileForLinking(p *program) plainResult {
	result := rt.compile(p)
	if result == rtcCompilation && unresolved().Match(p.log) {
		result, p.compiled, p.log = rtcSuccess, true, nil
	}
	if result == rtcSuccess {
		// Strings always marshal.
		p.bitcode, _ = json.Marshal(bitcode{bitcodeFormat, p.Source, p.File, p.Headers, p.Names, p.Options})
	}
	return result
}

// link is a hiprtcLinkState.
type link struct{ program }

// linkCreate ignores its options, which only tune a GPU's code.
func (rt *hipRuntime) linkCreate(count uint32, options, values uintptr, out *handle) plainResult {
	if out == nil || count > 0 && (options == 0 || values == 0) {
		return rtcInvalidInput
	}
	*out = rt.links.add(&link{program{Program: hip.Program{Headers: map[string]string{}}}})
	return rtcSuccess
}

func (rt *hipRuntime) linkAdd(h handle, inputType int32, data []byte, options uint32) plainResult {
	var input bitcode
	l, err := rt.links.get(h)
	switch {
	case err != nil, inputType != bitcodeInput, json.Unmarshal(data, &input) != nil, input.Format != bitcodeFormat:
		return rtcInvalidInput
	case options > 0:
		return rtcInvalidOption
	}
	l.Source += run.Named(input.File, input.Source)
	maps.Copy(l.Headers, input.Headers)
	l.Names = append(l.Names, input.Names...)
	if !slices.Equal(l.Options, input.Options) {
		l.Options = append(l.Options, input.Options...)
	}
	return rtcSuccess
}

func (rt *hipRuntime) linkAddData(h handle, inputType int32, image uintptr, bytes uint, _ uintptr, options uint32, _, _ uintptr) plainResult {
	if image == 0 || int(bytes) < 0 {
		return rtcInvalidInput
	}
	return rt.linkAdd(h, inputType, dl.Bytes(image, int(bytes)), options)
}

func (rt *hipRuntime) linkAddFile(h handle, inputType int32, path uintptr, options uint32, _, _ uintptr) plainResult {
	if _, err := rt.links.get(h); err != nil || path == 0 || inputType != bitcodeInput {
		return rtcInvalidInput
	}
	data, err := os.ReadFile(dl.GoString(path))
	if err != nil {
		return rtcCreationFailure
	}
	return rt.linkAdd(h, inputType, data, options)
}

func (rt *hipRuntime) linkComplete(h handle, image *uintptr, bytes *uint) plainResult {
	l, err := rt.links.get(h)
	if err != nil || image == nil || bytes == nil {
		return rtcInvalidInput
	}
	if l.Source == "" {
		return rtcLinking
	}
	if rt.compile(&l.program) != rtcSuccess {
		_, _ = os.Stderr.Write(l.log[:len(l.log)-1]) // a link has no log to ask for
		return rtcLinking
	}
	*image, *bytes = dl.Address(l.code), uint(len(l.code))
	return rtcSuccess
}

func (rt *hipRuntime) linkDestroy(h handle) plainResult {
	if _, err := rt.links.remove(h); err != nil {
		return rtcInvalidInput
	}
	return rtcSuccess
}
