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

// unresolved is how a linker, ptxas or our own check says that another program must define something.
var unresolved = lazy.Regexp(`undefined (reference|symbol)|Unresolved extern`)

func (f *face) compileForLinking(p *program) answer {
	result := f.compile(p)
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

func (f *face) linkCreate(options uint32, _, _ uintptr, out *handle) answer {
	switch {
	case out == nil:
		return rtcInvalidInput
	case options > 0:
		return rtcInvalidOption
	}
	*out = f.links.add(&link{program{Program: hip.Program{Headers: map[string]string{}}}})
	return rtcSuccess
}

func (f *face) linkAdd(h handle, inputType int32, data []byte, options uint32) answer {
	var input bitcode
	l, err := f.links.get(h)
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

func (f *face) linkAddData(h handle, inputType int32, image uintptr, bytes uint, _ uintptr, options uint32, _, _ uintptr) answer {
	if image == 0 || int(bytes) < 0 {
		return rtcInvalidInput
	}
	return f.linkAdd(h, inputType, dl.Bytes(image, int(bytes)), options)
}

func (f *face) linkAddFile(h handle, inputType int32, path uintptr, options uint32, _, _ uintptr) answer {
	data, err := os.ReadFile(dl.GoString(path))
	if err != nil {
		return rtcInvalidInput
	}
	return f.linkAdd(h, inputType, data, options)
}

func (f *face) linkComplete(h handle, image *uintptr, bytes *uint) answer {
	l, err := f.links.get(h)
	if err != nil || image == nil || bytes == nil {
		return rtcInvalidInput
	}
	if l.Source == "" {
		return rtcLinking
	}
	if f.compile(&l.program) != rtcSuccess {
		_, _ = os.Stderr.Write(l.log[:len(l.log)-1]) // a link has no log to ask for
		return rtcLinking
	}
	*image, *bytes = dl.Address(l.code), uint(len(l.code))
	return rtcSuccess
}

func (f *face) linkDestroy(h handle) answer {
	if _, err := f.links.remove(h); err != nil {
		return rtcInvalidInput
	}
	return rtcSuccess
}
