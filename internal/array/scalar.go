package array

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// Scalar is one element.
type Scalar struct {
	Type  Type
	Bytes []byte
}

// Literal is a number as it was written: "7", "-2.5e3", "0xff", "nan", "2.5f32", "true" or "1+2j".
type Literal struct {
	// Type is zero unless the literal states it.
	Type   Type
	digits string
}

const decimal = `(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,4})?|(?i:inf|infinity|nan))`

var (
	hexLiteral     = lazy.Regexp(`^([-+]?0[xX][[:xdigit:]]+)([iu]\d+)?$`)
	decimalLiteral = lazy.Regexp(`^([-+]?` + decimal + `(?:(?:[-+]` + decimal + `)?j)?)((?:[iufc]|bf)\d+)?$`)
)

// ErrNotANumber is the error for text that does not even look like a Literal.
var ErrNotANumber = errors.New("not a number")

// ParseLiteral checks the form of a number, and that it fits any type that it states.
func ParseLiteral(text string) (Literal, error) {
	if truth, ok := map[string]string{"false": "0", "true": "1"}[text]; ok {
		return Literal{Type{Bool, 1}, truth}, nil
	}
	match := hexLiteral().FindStringSubmatch(text)
	if match == nil {
		match = decimalLiteral().FindStringSubmatch(text)
	}
	if match == nil {
		return Literal{}, fmt.Errorf("%q is %w", text, ErrNotANumber)
	}
	literal := Literal{digits: match[1]}
	if match[2] == "" {
		return literal, nil
	}
	var err error
	if literal.Type, err = ParseType(match[2]); err != nil {
		return Literal{}, err
	}
	_, err = literal.As(literal.Type)
	return literal, err
}

// As converts the number, and fails if it does not fit. Floats are rounded, but
// never to zero or infinity.
func (l Literal) As(t Type) (Scalar, error) {
	scalar := Scalar{t, make([]byte, t.Size)}
	if t.Exact() {
		bits, err := l.whole(t)
		encodeBits(scalar.Bytes, t, []uint64{bits})
		return scalar, err
	}
	parts, err := l.parts()
	if t.Class != Complex {
		if parts[1] != 0 {
			return scalar, fmt.Errorf("%s does not fit %s: it is complex", l.digits, t)
		}
		parts = parts[:1]
	}
	encodeFloats(scalar.Bytes, t, parts)
	for i, rounded := range decode(make([]float64, 2), t, scalar.Bytes) {
		if err != nil || math.IsInf(rounded, 0) != math.IsInf(parts[i], 0) || math.IsNaN(rounded) != math.IsNaN(parts[i]) || (rounded == 0) != (parts[i] == 0) {
			return scalar, fmt.Errorf("%s does not fit %s: it would round to zero or infinity", l.digits, t)
		}
	}
	return scalar, nil
}

// signOfNaN means nothing, and strconv refuses it.
var signOfNaN = lazy.Regexp(`(?i)^[-+](nan)`)

func (l Literal) parts() ([]float64, error) {
	if exact, ok := new(big.Rat).SetString(l.digits); ok && (exact.Sign() != 0 || hexLiteral().MatchString(l.digits)) {
		value, _ := exact.Float64()
		if (value == 0) != (exact.Sign() == 0) || math.IsInf(value, 0) {
			return []float64{value, 0}, strconv.ErrRange
		}
		return []float64{value, 0}, nil
	}
	digits := strings.Replace(signOfNaN().ReplaceAllString(l.digits, "$1"), "j", "i", 1)
	value, err := strconv.ParseComplex(digits, 128)
	return []float64{real(value), imag(value)}, err
}

func (l Literal) whole(t Type) (uint64, error) {
	exact, ok := new(big.Rat).SetString(l.digits)
	if !ok || !exact.IsInt() {
		return 0, fmt.Errorf("%s does not fit %s: it is not a whole number", l.digits, t)
	}
	least := int64(0)
	if t.Class == Int {
		least = ^int64(t.largest())
	}
	switch value := exact.Num(); {
	case value.IsUint64() && value.Uint64() <= t.largest():
		return value.Uint64(), nil
	case value.Sign() < 0 && value.IsInt64() && value.Int64() >= least:
		return uint64(value.Int64()), nil
	}
	return 0, fmt.Errorf("%s does not fit %s, which holds %d to %d", l.digits, t, least, t.largest())
}

// String gives the shortest text that tells the value from its neighbours.
func (s Scalar) String() string {
	if s.Type.Exact() {
		bits := decode(make([]uint64, 1), s.Type, s.Bytes)[0]
		if s.Type.Class == Int {
			return strconv.FormatInt(int64(bits), 10)
		}
		return strconv.FormatUint(bits, 10)
	}
	parts := decode(make([]float64, 2), s.Type, s.Bytes)
	if s.Type.Class == Complex {
		return strconv.FormatComplex(complex(parts[0], parts[1]), 'g', -1, 8*s.Type.Size)
	}
	return strconv.FormatFloat(parts[0], 'g', -1, max(32, 8*s.Type.Size))
}
