package array

import (
	"fmt"
	"math"
	"strings"
)

// Class is a way to store a number.
type Class string

// The classes, named by the prefix of their types' names.
const (
	Bool    Class = "bool"
	Int     Class = "i"
	Uint    Class = "u"
	Float   Class = "f"
	BFloat  Class = "bf"
	Complex Class = "c"
	// Each of these has one type, of that name.
	E4M3 Class = "f8e4m3"
	E5M2 Class = "f8e5m2"
)

// Type is that of an element or a scalar.
type Type struct {
	Class Class
	Size  int // bytes
}

// Types lists them all.
var Types = []Type{
	{Int, 1}, {Int, 2}, {Int, 4}, {Int, 8}, {Uint, 1}, {Uint, 2}, {Uint, 4}, {Uint, 8},
	{Float, 2}, {BFloat, 2}, {Float, 4}, {Float, 8}, {Complex, 8}, {Complex, 16}, {Bool, 1}, {E4M3, 1}, {E5M2, 1},
}

// ParseType reads a name such as "f32".
func ParseType(name string) (Type, error) {
	var names []string
	for _, t := range Types {
		if t.String() == name {
			return t, nil
		}
		names = append(names, t.String())
	}
	return Type{}, fmt.Errorf("%q is not a type; the types are %s", name, strings.Join(names, ", "))
}

func (t Type) String() string {
	if t.Class == Bool || t.Class == E4M3 || t.Class == E5M2 {
		return string(t.Class)
	}
	return fmt.Sprint(t.Class, t.Size*8)
}

// Exact reports whether t holds whole numbers, which compare exactly.
func (t Type) Exact() bool { return t.Class == Int || t.Class == Uint || t.Class == Bool }

// Part is the type of each half of a complex number, and otherwise t.
func (t Type) Part() Type {
	if t.Class == Complex {
		return Type{Float, t.Size / 2}
	}
	return t
}

// DefaultRtol is the relative tolerance of a floating-point type.
func (t Type) DefaultRtol() float64 {
	return map[Type]float64{{Float, 8}: 1e-9, {Float, 4}: 1e-4, {Float, 2}: 2e-3, {BFloat, 2}: 2e-2, {E4M3, 1}: 0.125, {E5M2, 1}: 0.25}[t.Part()]
}

// poison is the bits of a part that nothing has written: for floats a quiet
// NaN that no operation makes of numbers.
func (t Type) poison() uint64 {
	switch t.Part() {
	case Type{Float, 8}:
		return 0x7FFDA5A5A5A5A5A5
	case Type{Float, 4}:
		return 0x7FE5A5A5
	case Type{Float, 2}:
		return 0x7EA5
	case Type{BFloat, 2}:
		return 0x7FE5
	case Type{E4M3, 1}: // conversions make 0x7F
		return 0xFF
	case Type{E5M2, 1}:
		return 0xFD
	}
	return 0xA5A5A5A5A5A5A5A5 & t.mask()
}

// poisonIsLikely reports whether right results often equal the poison.
func (t Type) poisonIsLikely() bool { return t.Size <= 2 && (t.Class == Int || t.Class == Uint) }

func (t Type) mask() uint64 { return math.MaxUint64 >> (64 - 8*t.Part().Size) }

// largest is that of an exact type.
func (t Type) largest() uint64 {
	switch t.Class {
	case Bool:
		return 1
	case Int:
		return t.mask() >> 1
	}
	return t.mask()
}
