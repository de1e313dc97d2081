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
	rtcSuccess              plainResult = 0
	rtcCreationFailure      plainResult = 2
	rtcInvalidInput         plainResult = 3
	rtcInvalidProgram       plainResult = 4
	rtcInvalidOption        plainResult = 5
	rtcCompilation          plainResult = 6
	rtcNameAfterCompile     plainResult = 8
	rtcLoweredBeforeCompile plainResult = 9
	rtcInvalidName          plainResult = 10
	rtcInternal             plainResult = 11
	rtcLinking              plainResult = 100
)

// program is a hiprtcProgram. As in HIP, one thread at a time may use it.
type program struct {
	hip.Program
	compiled           bool
	log, code, bitcode []byte
	lowered            map[string][]byte // C strings, by name expression
}

func rtcVersion(major, minor *int32) plainResult {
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

func (rt *hipRuntime) createProgram(out *handle, source, name uintptr, count int32, headers, includeNames *uintptr) plainResult {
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
	*out = rt.programs.add(p)
	return rtcSuccess
}

func (rt *hipRuntime) destroyProgram(h *handle) plainResult {
	if h == nil {
		return rtcInvalidInput
	}
	if _, err := rt.programs.remove(*h); err != nil {
		return rtcInvalidProgram
	}
	*h = 0
	return rtcSuccess
}

func (rt *hipRuntime) withProgram(h handle, use func(*program) plainResult) plainResult {
	p, err := rt.programs.get(h)
	if err != nil {
		return rtcInvalidProgram
	}
	return use(p)
}

func (rt *hipRuntime) addNameExpression(h handle, expression uintptr) plainResult {
	return rt.withProgram(h, func(p *program) plainResult {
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

func (rt *hipRuntime) loweredName(h handle, expression uintptr, out *uintptr) plainResult {
	return rt.withProgram(h, func(p *program) plainResult {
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

func (rt *hipRuntime) compileProgram(h handle, count int32, array *uintptr) plainResult {
	return rt.withProgram(h, func(p *program) plainResult {
		options, ok := goStrings(array, count)
		if !ok {
			return rtcInvalidInput
		}
		p.Options = slices.DeleteFunc(slices.Clone(options), func(option string) bool { return option == relocatableOption })
		if len(p.Options) < len(options) {
			return rt.compileForLinking(p)
		}
		return rt.compile(p)
	})
}

// ownTarget matches the options with which programs name the target that the CPU device told them.
var ownTarget = lazy.Regexp(`^(--gpu-architecture|--offload-arch|-arch)=((sm|compute)_\d+|` + cpuArchName + `)$`)

func (rt *hipRuntime) compile(p *program) plainResult {
	*p = program{Program: p.Program}
	dev, err := rt.device()
	if err != nil {
		return p.failed(err)
	}
	if dev.Info().Backend == hip.CPU {
		p.Options = slices.DeleteFunc(p.Options, ownTarget().MatchString)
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

func (p *program) failed(err error) plainResult {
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
func (rt *hipRuntime) sizeGetter(result func(*program) []byte) any {
	return func(h handle, out *uint) plainResult {
		if out == nil {
			return rtcInvalidInput
		}
		return rt.withProgram(h, func(p *program) plainResult {
			*out = uint(len(result(p)))
			return rtcSuccess
		})
	}
}

func (rt *hipRuntime) getter(result func(*program) []byte) any {
	return func(h handle, out *byte) plainResult {
		if out == nil {
			return rtcInvalidInput
		}
		return rt.withProgram(h, func(p *program) plainResult {
			copy(unsafe.Slice(out, len(result(p))), result(p))
			return rtcSuccess
		})
	}
}

func logOf(p *program) []byte     { return p.log }
func imageOf(p *program) []byte   { return p.code }
func bitcodeOf(p *program) []byte { return p.bitcode }
