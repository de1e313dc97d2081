package hip

import (
	"context"
	"encoding/binary"
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
)

const pointerBytes = 8

// passing says where an argument's bytes come from.
type passing int

const (
	unchecked passing = iota
	asNull
	asBuffer
	asValue
	asRawBytes
)

// argumentType is a Go type that has been checked against a parameter.
type argumentType struct {
	goType  reflect.Type
	passing passing
}

// array is a *Buffer or a *HostBuffer, each of which begins with a span.
type array interface{ element() reflect.Type }

func (*Buffer[T]) element() reflect.Type     { return reflect.TypeFor[T]() }
func (*HostBuffer[T]) element() reflect.Type { return reflect.TypeFor[T]() }

// elementOf is the element type of t, if t is an array itself and does not merely embed one.
func elementOf(t reflect.Type) (reflect.Type, bool) {
	if t.Kind() != reflect.Pointer || t.Elem().PkgPath() != reflect.TypeFor[Device]().PkgPath() {
		return nil, false
	}
	a, ok := reflect.TypeAssert[array](reflect.New(t.Elem()))
	if !ok {
		return nil, false
	}
	return a.element(), true
}

// pack checks args, and lays them out in k.packed.
func (k *Kernel) pack(c *connection, args []any) error {
	params := k.description.Params
	if len(args) != len(params) {
		return driver.Errorf(driver.InvalidValue, "expected %d arguments (%s), given %d", len(params), codeobject.SpellParams(params), len(args))
	}
	for i := range args {
		param, accepted := &params[i], &k.accepted[i]
		if t := reflect.TypeOf(args[i]); t != accepted.goType || accepted.passing == unchecked {
			how, ok := check(param, t)
			if !ok {
				return mismatch(i, param, spellGoType(t)+suggestConversion(param, t))
			}
			*accepted = argumentType{t, how}
		}

		// Reflection or a method call would make args escape to the heap. Reading the interface's data word
		// directly keeps a launch free of allocations.
		data := (*[2]unsafe.Pointer)(unsafe.Pointer(&args[i]))[1]
		slot := k.packed[param.Offset:][:param.Size]
		switch accepted.passing {
		case asNull:
			clear(slot)
		case asValue:
			copy(slot, unsafe.Slice((*byte)(data), len(slot)))
		case asRawBytes:
			raw := *(*Bytes)(data)
			if len(raw) != len(slot) {
				return mismatch(i, param, fmt.Sprintf("%d bytes", len(raw)))
			}
			copy(slot, raw)
		case asBuffer:
			if data == nil {
				return mismatch(i, param, "a nil buffer (for a null pointer, pass a plain nil)")
			}
			ptr, err := (*span)(data).address(context.Background(), k.module.dev, c, passingToKernel)
			if err != nil {
				return fmt.Errorf("argument %d: expected %s, but %w", i+1, spellType(param.Type), err)
			}
			binary.LittleEndian.PutUint64(slot, uint64(ptr))
		}
	}
	return nil
}

// check reports how a value of type t is passed as param, and whether it can be.
func check(param *codeobject.Param, t reflect.Type) (passing, bool) {
	takesPointer := param.Size == pointerBytes && (param.Kind == codeobject.Pointer || param.Kind == codeobject.Unknown)
	if t == nil {
		return asNull, takesPointer
	}
	if element, ok := elementOf(t); ok {
		return asBuffer, takesPointer && fitsElement(param.Elem, element)
	}
	if t == reflect.TypeFor[Bytes]() {
		return asRawBytes, param.Kind == codeobject.Named || param.Kind == codeobject.ByValue || param.Kind == codeobject.Unknown
	}
	return asValue, isPlainData(t) && fitsValue(param.Type, t)
}

func mismatch(index int, param *codeobject.Param, given string) error {
	return driver.Errorf(driver.InvalidValue, "argument %d: expected %s, given %s", index+1, spellType(param.Type), given)
}

// suggestConversion names the Go type to use instead of a number or a buffer of type t, or is empty.
func suggestConversion(param *codeobject.Param, t reflect.Type) string {
	if t == nil {
		return ""
	}
	want := param.Type
	if element, ok := elementOf(t); ok {
		want, t = param.Elem, element
	}
	if kindOf(t) != codeobject.Float && !isInteger(kindOf(t)) {
		return ""
	}
	kind := want.Kind
	if kind == codeobject.ByValue || kind == codeobject.Unknown { // the file records only the size
		kind = kindOf(t)
	}
	for _, candidate := range numberTypes {
		if int(candidate.Size()) == want.Size && (kindOf(candidate) == kind || kind == codeobject.Char) {
			return "; convert it to " + strings.Replace(candidate.String(), "float16.", "hip.", 1)
		}
	}
	return ""
}

var numberTypes = []reflect.Type{
	reflect.TypeFor[int8](), reflect.TypeFor[int16](), reflect.TypeFor[int32](), reflect.TypeFor[int64](),
	reflect.TypeFor[uint8](), reflect.TypeFor[uint16](), reflect.TypeFor[uint32](), reflect.TypeFor[uint64](),
	reflect.TypeFor[Float16](), reflect.TypeFor[BFloat16](), reflect.TypeFor[float32](), reflect.TypeFor[float64](),
}

// spellType adds the size that a value must have.
func spellType(t codeobject.Type) string {
	if t.Kind == codeobject.Pointer || t.Spelling == "" {
		return t.Spell()
	}
	return fmt.Sprintf("%s (%d bytes)", t.Spelling, t.Size)
}

func spellGoType(t reflect.Type) string {
	if t == nil {
		return "nil"
	}
	if element, ok := elementOf(t); ok {
		return "a buffer of " + element.String()
	}
	if !isPlainData(t) {
		return t.String() + ", which a kernel cannot read: upload it to a buffer"
	}
	return fmt.Sprintf("%v (%d bytes)", t, t.Size())
}
