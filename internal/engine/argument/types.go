package argument

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/internal/array"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// goType makes the typed arguments by which package hip checks a launch.
type goType struct {
	scalar func(bytes []byte) any
	buffer func(bytes *hip.Buffer[byte]) (any, error)
}

func goTypeOf[T any]() goType {
	return goType{
		scalar: func(bytes []byte) any { return array.View[T](bytes)[0] },
		buffer: func(bytes *hip.Buffer[byte]) (any, error) { return hip.View[T](bytes) },
	}
}

var goTypes = map[string]goType{
	"i8": goTypeOf[int8](), "i16": goTypeOf[int16](), "i32": goTypeOf[int32](), "i64": goTypeOf[int64](),
	"u8": goTypeOf[uint8](), "u16": goTypeOf[uint16](), "u32": goTypeOf[uint32](), "u64": goTypeOf[uint64](),
	"f16": goTypeOf[hip.Float16](), "bf16": goTypeOf[hip.BFloat16](), "f32": goTypeOf[float32](), "f64": goTypeOf[float64](),
	"c64": goTypeOf[[2]float32](), "c128": goTypeOf[[2]float64](), "bool": goTypeOf[bool](),
	"f8e4m3": goTypeOf[uint8](), "f8e5m2": goTypeOf[uint8](),
}

var classes = map[codeobject.Kind]array.Class{
	codeobject.Bool: array.Bool, codeobject.Char: array.Int, codeobject.Int: array.Int, codeobject.Uint: array.Uint,
	codeobject.Float: array.Float, codeobject.BFloat: array.BFloat,
}

// numeric returns the type of numbers that a C++ type is, if it is known to be one.
func numeric(t codeobject.Type) (array.Type, bool) {
	elem := array.Type{Class: classes[t.Kind], Size: t.Size}
	return elem, slices.Contains(array.Types, elem)
}

// convert gives a number the type that it states, or else the one that it is for.
func convert(number *array.Literal, to codeobject.Type) (array.Scalar, error) {
	if number.Type != (array.Type{}) {
		return number.As(number.Type)
	}
	elem, known := numeric(to)
	switch {
	case to.Kind == codeobject.Pointer:
		return array.Scalar{}, errors.New("given a number; pass a .npy file, a new buffer such as f32:1024, or null")
	case to.Kind == codeobject.Named:
		return array.Scalar{}, errors.New("given a number; pass a struct as hex:BYTES, and an enum with a suffix, as in 2i32")
	case !known:
		return array.Scalar{}, errors.New("the file does not record its type; add a suffix, as in 7i32 or 2.5f32")
	}
	scalar, err := number.As(elem)
	if err != nil && to.Kind == codeobject.Char { // which has either sign
		return number.As(array.Type{Class: array.Uint, Size: 1})
	}
	return scalar, err
}

var fp8Format = lazy.Regexp(`fp8(?:x[24])?_(e\dm\d\w*)`)

// checkFP8 refuses a buffer of 8-bit floats for a pointer to those of another format. To package hip, all are bytes.
func checkFP8(elem array.Type, param codeobject.Type) error {
	format, isFP8 := strings.CutPrefix(elem.String(), "f8")
	if declared := fp8Format().FindStringSubmatch(param.Spelling); isFP8 && declared != nil && declared[1] != format {
		return fmt.Errorf("expected %s, given a buffer of %v", param.Spell(), elem)
	}
	return nil
}
