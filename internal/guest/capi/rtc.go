package capi

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// The values of hiprtcResult.
const (
	rtcSuccess              answer = 0
	rtcInvalidInput         answer = 3
	rtcInvalidProgram       answer = 4
	rtcInvalidOption        answer = 5
	rtcCompilation          answer = 6
	rtcNameAfterCompile     answer = 8
	rtcLoweredBeforeCompile answer = 9
	rtcInvalidName          answer = 10
	rtcInternal             answer = 11
	rtcLinking              answer = 100
)

// program is a hiprtcProgram. As in HIP, one thread at a time may use it.
type program struct {
	hip.Program
	compiled           bool
	log, code, bitcode []byte
	lowered            map[string][]byte // C strings, by name expression
}

func rtcVersion(major, minor *int32) answer {
	if major == nil || minor == nil {
		return rtcInvalidInput
	}
	*major, *minor = 9, 0 // as ROCm's
	return rtcSuccess
}

// goStrings copies an array of C strings, unless it or one of them is null.
func goStrings(array *uintptr, count int32) (strings []string, ok bool) {
	if count < 0 || count > 0 && array == nil {
		return nil, false
	}
	for _, s := range unsafe.Slice(array, count) {
		if s == 0 {
			return nil, false
		}
		strings = append(strings, dl.GoString(s))
	}
	return strings, true
}

func (f *face) createProgram(out *handle, source, name uintptr, count int32, headers, includeNames *uintptr) answer {
	texts, haveTexts := goStrings(headers, count)
	names, haveNames := goStrings(includeNames, count)
	if out == nil {
		return rtcInvalidProgram
	}
	if source == 0 || !haveTexts || !haveNames {
		return rtcInvalidInput
	}
	p := &program{Program: hip.Program{Source: dl.GoString(source), File: dl.GoString(name), Headers: map[string]string{}}}
	for i, name := range names {
		p.Headers[name] = texts[i]
	}
	*out = f.programs.add(p)
	return rtcSuccess
}

func (f *face) destroyProgram(h *handle) answer {
	if h == nil {
		return rtcInvalidInput
	}
	if _, err := f.programs.remove(*h); err != nil {
		return rtcInvalidProgram
	}
	*h = 0
	return rtcSuccess
}

func (f *face) withProgram(h handle, use func(*program) answer) answer {
	p, err := f.programs.get(h)
	if err != nil {
		return rtcInvalidProgram
	}
	return use(p)
}

func (f *face) addNameExpression(h handle, expression uintptr) answer {
	return f.withProgram(h, func(p *program) answer {
		switch name := dl.GoString(expression); {
		case name == "":
			return rtcInvalidInput
		case p.compiled:
			return rtcNameAfterCompile
		case !slices.Contains(p.Names, name):
			p.Names = append(p.Names, name)
		}
		return rtcSuccess
	})
}

func (f *face) loweredName(h handle, expression uintptr, out *uintptr) answer {
	return f.withProgram(h, func(p *program) answer {
		lowered, ok := p.lowered[dl.GoString(expression)]
		switch {
		case expression == 0 || out == nil:
			return rtcInvalidInput
		case !p.compiled:
			return rtcLoweredBeforeCompile
		case !ok:
			return rtcInvalidName
		}
		*out = dl.Address(lowered)
		return rtcSuccess
	})
}

func (f *face) compileProgram(h handle, count int32, array *uintptr) answer {
	return f.withProgram(h, func(p *program) answer {
		options, ok := goStrings(array, count)
		if !ok {
			return rtcInvalidInput
		}
		p.Options = slices.DeleteFunc(slices.Clone(options), func(option string) bool { return option == relocatableOption })
		if len(p.Options) < len(options) {
			return f.compileForLinking(p)
		}
		return f.compile(p)
	})
}

// CUDA programs name the compute capability that the CPU device told them.
var cudaTarget = lazy.Regexp(`^(--gpu-architecture|-arch)=(sm|compute)_\d+$`)

func (f *face) compile(p *program) answer {
	*p = program{Program: p.Program}
	dev, err := f.device()
	if err != nil {
		return p.failed(err)
	}
	if dev.Info().Backend == hip.CPU {
		p.Options = slices.DeleteFunc(p.Options, cudaTarget().MatchString)
	}
	code, err := dev.Compile(forever, p.Program)
	if err != nil {
		return p.failed(err)
	}
	file, err := codeobject.Read(code.Image)
	if err != nil {
		return p.failed(err)
	}
	p.compiled, p.code, p.lowered = true, code.Image, map[string][]byte{}
	for _, object := range file.Objects {
		for expression, lowered := range object.Names {
			p.lowered[expression] = cString(lowered)
		}
	}
	if code.Log != "" {
		p.log = cString(code.Log)
	}
	return rtcSuccess
}

func (p *program) failed(err error) answer {
	p.log = cString(err.Error() + "\n")
	if _, ok := errors.AsType[*hip.CompileError](err); ok {
		return rtcCompilation
	}
	if errors.Is(err, driver.InvalidValue) || errors.Is(err, driver.NoBinaryForDevice) {
		return rtcInvalidOption
	}
	return rtcInternal
}

// sizeGetter and getter are the pair of entry points that hand out one of a program's results.
func (f *face) sizeGetter(result func(*program) []byte) any {
	return func(h handle, out *uint) answer {
		return f.withProgram(h, func(p *program) answer {
			if put(out, uint(len(result(p)))) != nil {
				return rtcInvalidInput
			}
			return rtcSuccess
		})
	}
}

func (f *face) getter(result func(*program) []byte) any {
	return func(h handle, out *byte) answer {
		return f.withProgram(h, func(p *program) answer {
			if out == nil {
				return rtcInvalidInput
			}
			copy(unsafe.Slice(out, len(result(p))), result(p))
			return rtcSuccess
		})
	}
}

func logOf(p *program) []byte     { return p.log }
func imageOf(p *program) []byte   { return p.code }
func bitcodeOf(p *program) []byte { return p.bitcode }
