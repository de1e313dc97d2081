package hip

import (
	"math"
	"reflect"

	"github.com/x448/float16"

	"github.com/hiploader/hiploader/hip/codeobject"
)

// Float16 is HIP's __half. [float16.Fromfloat32] makes one.
type Float16 = float16.Float16

// BFloat16 is the bits of HIP's __hip_bfloat16.
type BFloat16 uint16

// NewBFloat16 rounds f to the nearest, and a tie to even.
func NewBFloat16(f float32) BFloat16 {
	bits := math.Float32bits(f)
	if math.IsNaN(float64(f)) {
		return BFloat16(bits>>16 | 0x40)
	}
	return BFloat16((bits + 0x7fff + bits>>16&1) >> 16)
}

// Float32 is the exact value of b.
func (b BFloat16) Float32() float32 { return math.Float32frombits(uint32(b) << 16) }

// Bytes is an argument whose bytes are passed unchanged, for a parameter such as a struct.
type Bytes []byte

// isPlainData reports whether t holds only numbers, so that its bytes can be copied to and from a device.
func isPlainData(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isPlainData(t.Elem())
	case reflect.Struct:
		for i := range t.NumField() {
			if !isPlainData(t.Field(i).Type) {
				return false
			}
		}
		return true
	}
	return t.Kind() >= reflect.Bool && t.Kind() <= reflect.Complex128
}

// kindOf is the class of C++ types that plain data of type t stands for.
func kindOf(t reflect.Type) codeobject.Kind {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[Ptr]():
		return codeobject.Pointer
	case t == reflect.TypeFor[BFloat16]():
		return codeobject.BFloat
	case t == reflect.TypeFor[Float16](), kind == reflect.Float32, kind == reflect.Float64:
		return codeobject.Float
	case kind == reflect.Bool:
		return codeobject.Bool
	case kind >= reflect.Int && kind <= reflect.Int64:
		return codeobject.Int
	case kind >= reflect.Uint && kind <= reflect.Uintptr:
		return codeobject.Uint
	}
	return codeobject.Named
}

func isInteger(kind codeobject.Kind) bool {
	return kind == codeobject.Int || kind == codeobject.Uint || kind == codeobject.Char
}

// fitsValue reports whether plain data of type t can be passed as want. The
// sign of an integer is not compared, as C++ converts it without a word.
func fitsValue(want codeobject.Type, t reflect.Type) bool {
	if int(t.Size()) != want.Size {
		return false
	}
	given := kindOf(t)
	switch want.Kind {
	case codeobject.Unknown:
		return true
	case codeobject.ByValue:
		return given != codeobject.Pointer
	case codeobject.Named: // an enum is one too
		return given == codeobject.Named || isInteger(given)
	}
	return given == want.Kind || isInteger(given) && isInteger(want.Kind)
}

// fitsElement reports whether an array of t can be passed as a pointer to want.
func fitsElement(want codeobject.Type, t reflect.Type) bool {
	for t.Kind() == reflect.Array {
		t = t.Elem()
	}
	given := kindOf(t)
	switch want.Kind {
	case codeobject.Unknown, codeobject.ByValue:
		return true
	case codeobject.Named: // float4* is given floats, so only two structs can be compared
		return t.Kind() != reflect.Struct || want.Size == 0 || want.Size == int(t.Size())
	case codeobject.Pointer:
		return given == codeobject.Pointer
	case codeobject.Char:
		return isInteger(given) && t.Size() == 1
	}
	return given == want.Kind && int(t.Size()) == want.Size
}
