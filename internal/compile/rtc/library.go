package rtc

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/hiploader/hiploader/internal/sys/dl"
)

// library is NVRTC or hiprtc, whose functions differ in little but their prefix.
type library struct {
	*dl.Library
	prefix string
}

func pointer[T any](p *T) unsafe.Pointer { return unsafe.Pointer(p) }

// call passes pointers and integers to a function that keeps none of them.
func call(function uintptr, args ...any) uintptr {
	words := make([]uintptr, len(args))
	var pinner runtime.Pinner
	defer pinner.Unpin()
	for i, arg := range args {
		switch arg := arg.(type) {
		case unsafe.Pointer:
			pinner.Pin(arg)
			words[i] = uintptr(arg)
		case uintptr:
			words[i] = arg
		}
	}
	result, _, _ := purego.SyscallN(function, words...)
	return result
}

// check calls a function that returns a status.
func (l *library) check(name string, args ...any) error {
	const statusCompilation = 6
	function, err := l.Symbol(l.prefix + name)
	if err != nil {
		return err
	}
	switch status := int32(call(function, args...)); status {
	case 0:
		return nil
	case statusCompilation:
		return errors.New("the program does not compile")
	default:
		describe, err := l.Symbol(l.prefix + "GetErrorString")
		if err != nil {
			return err
		}
		return fmt.Errorf("the compiler failed with %s (%d)", dl.GoString(call(describe, uintptr(status))), status)
	}
}

// translation is one run of the compiler.
type translation struct {
	image   []byte
	ptx     []byte // that a cubin was made from
	log     string
	lowered []string // of each name expression
}

// compile's result has the log, even with an error. output is "CUBIN", "PTX" or "Code".
func (l *library) compile(name, source string, headers map[string]string, options, expressions []string, output string) (t translation, err error) {
	var program uintptr
	var names, texts []string
	for name, text := range headers {
		names, texts = append(names, name), append(texts, text)
	}
	if err := l.check("CreateProgram", pointer(&program), cString(source), cString(name), uintptr(len(names)), cStrings(texts), cStrings(names)); err != nil {
		return t, err
	}
	defer func() { _ = l.check("DestroyProgram", pointer(&program)) }()
	// hiprtc fails on two expressions that differ in no more than spaces.
	added := map[string]string{}
	for _, expression := range expressions {
		if added[withoutSpaces(expression)] != "" {
			continue
		}
		added[withoutSpaces(expression)] = expression
		if err := l.check("AddNameExpression", program, cString(expression)); err != nil {
			return t, err
		}
	}
	err = l.check("CompileProgram", program, uintptr(len(options)), cStrings(options))
	log, logErr := l.get(program, "ProgramLog")
	t.log = strings.TrimRight(string(log), "\x00")
	if err := cmp.Or(err, logErr); err != nil {
		return t, err
	}
	for _, expression := range expressions {
		var lowered uintptr
		if err := l.check("GetLoweredName", program, cString(added[withoutSpaces(expression)]), pointer(&lowered)); err != nil {
			return t, fmt.Errorf("the name expression %s names no kernel or device variable", expression)
		}
		t.lowered = append(t.lowered, dl.GoString(lowered))
	}
	if output == "CUBIN" {
		t.ptx, _ = l.get(program, "PTX") // without it, the code runs unchecked
	}
	t.image, err = l.get(program, output)
	return t, err
}

// get calls one of the pairs GetXSize and GetX.
func (l *library) get(program uintptr, what string) ([]byte, error) {
	var size uint64
	if err := l.check("Get"+what+"Size", program, pointer(&size)); err != nil || size == 0 {
		return nil, err
	}
	data := make([]byte, size+1) // some versions add a NUL that they did not count
	return data[:size], l.check("Get"+what, program, pointer(&data[0]))
}

func withoutSpaces(s string) string { return strings.ReplaceAll(s, " ", "") }

func cString(s string) unsafe.Pointer { return pointer(dl.CString(s)) }

func cStrings(texts []string) unsafe.Pointer {
	var array []unsafe.Pointer
	for _, text := range texts {
		array = append(array, cString(text))
	}
	return pointer(unsafe.SliceData(array))
}
