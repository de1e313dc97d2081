package array

import (
	"cmp"
	"math"
	"math/cmplx"
)

// allClose is a quick look at the commonest block: one of float32, all finite and within the tolerance. Poison is not finite.
func (c *comparison) allClose(got, want []byte) bool {
	if single := (Type{Float, 4}); c.gotType != single || c.wantType != single {
		return false
	}
	rtol, atol := c.Rtol, min(c.Atol, cmp.Or(c.SmallAtol, c.Atol))
	values := View[float32](got)
	for i, wanted := range View[float32](want)[:len(values)] {
		// An infinity on both sides of the subtraction gives NaN, which fails as it must.
		if !(math.Abs(float64(values[i])-float64(wanted))-(atol+rtol*math.Abs(float64(wanted))) <= 0) {
			return false
		}
	}
	return true
}

// measure sets the error of each wrong element, and reports whether there is one.
func (c *comparison) measure(errors []float64, got, want []byte) (wrong bool) {
	if c.gotType.Exact() {
		return c.measureExact(errors, got, want)
	}
	gotParts := decode(View[float64](c.gotRoom[:]), c.gotType, got)
	wantParts := decode(View[float64](c.wantRoom[:]), c.wantType, want)
	if c.gotType.Class == Complex {
		wanted := View[complex128](wantParts)
		for i, value := range View[complex128](gotParts) {
			errors[i] = c.complexError(value, wanted[i])
			wrong = wrong || errors[i] != 0
		}
		return wrong
	}
	for i, value := range gotParts {
		wanted := wantParts[i]
		distance := math.Abs(value - wanted)
		if distance <= c.tolerance(math.Abs(wanted)) && distance <= math.MaxFloat64 || same(value, wanted) {
			continue
		}
		errors[i], wrong = unboundedIfNaN(distance), true
	}
	return wrong
}

func (r *Rule) tolerance(size float64) float64 {
	if r.SmallAtol > 0 && size <= r.SmallUpTo {
		return r.SmallAtol + r.Rtol*size
	}
	return r.Atol + r.Rtol*size
}

func (c *comparison) complexError(got, want complex128) float64 {
	// A part that is not finite must match, and then takes no part in the distance.
	if !finite(real(want)) && same(real(got), real(want)) {
		got, want = complex(0, imag(got)), complex(0, imag(want))
	}
	if !finite(imag(want)) && same(imag(got), imag(want)) {
		got, want = complex(real(got), 0), complex(real(want), 0)
	}
	distance := cmplx.Abs(got - want)
	if finite(distance) && distance <= c.tolerance(cmplx.Abs(want)) {
		return 0
	}
	return unboundedIfNaN(distance)
}

func (c *comparison) measureExact(errors []float64, got, want []byte) (wrong bool) {
	gotBits, gotSigned := decode(c.gotRoom[:], c.gotType, got), c.gotType.Class == Int
	if !c.wantType.Exact() {
		for i, wanted := range decode(View[float64](c.wantRoom[:]), c.wantType, want) {
			value := wholeOf(gotBits[i], gotSigned)
			if wanted != math.Trunc(wanted) || math.Abs(wanted) >= 1<<64 {
				errors[i] = unboundedIfNaN(math.Abs(value.float() - wanted))
			} else {
				errors[i] = value.distance(whole{wanted < 0, uint64(math.Abs(wanted))})
			}
			wrong = wrong || errors[i] != 0
		}
		return wrong
	}
	wantSigned := c.wantType.Class == Int
	for i, wanted := range decode(c.wantRoom[:], c.wantType, want) {
		if gotBits[i] != wanted || gotSigned != wantSigned && int64(wanted) < 0 {
			errors[i], wrong = wholeOf(gotBits[i], gotSigned).distance(wholeOf(wanted, wantSigned)), true
		}
	}
	return wrong
}

// whole holds any int64 or uint64, which a float64 does not.
type whole struct {
	negative  bool
	magnitude uint64
}

func wholeOf(bits uint64, signed bool) whole {
	if signed && int64(bits) < 0 {
		return whole{true, -bits}
	}
	return whole{false, bits}
}

func (w whole) float() float64 {
	if w.negative {
		return -float64(w.magnitude)
	}
	return float64(w.magnitude)
}

func (w whole) distance(other whole) float64 {
	if w.negative != other.negative {
		return float64(w.magnitude) + float64(other.magnitude)
	}
	return float64(max(w.magnitude, other.magnitude) - min(w.magnitude, other.magnitude))
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func same(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }

func unboundedIfNaN(distance float64) float64 {
	if math.IsNaN(distance) {
		return math.Inf(1)
	}
	return distance
}
