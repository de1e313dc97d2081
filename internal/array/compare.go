package array

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
)

// Rule says how an array is judged.
type Rule struct {
	// Want is nil if only poison is looked for.
	Want       *Array
	Rtol, Atol float64
	// SmallAtol, unless it is zero, replaces Atol for wanted values up to SmallUpTo in magnitude.
	SmallAtol, SmallUpTo float64
	// Poisoned says that the array began as Poison, and Partial that some may be left.
	Poisoned, Partial bool
	// AsWanted narrows Partial to the elements where Want holds poison too.
	AsWanted bool
}

// Verdict is what Compare found.
type Verdict struct {
	Compared  int // elements
	Unwritten int // elements that still hold poison
	Excused   int // those of them that the rule allows
	Wrong     int // with the unwritten ones that are not excused
	// First is the index of the first wrong element, which held Got and not Want.
	First     int
	Got, Want Scalar
	// MaxError is the largest of the wrong elements. It is +Inf if one is not finite.
	MaxError float64
	Where    Region // of the wrong elements
}

func (v *Verdict) merge(other Verdict) {
	if other.Wrong > 0 && (v.Wrong == 0 || other.First < v.First) {
		v.First, v.Got, v.Want = other.First, other.Got, other.Want
	}
	v.Compared += other.Compared
	v.Unwritten += other.Unwritten
	v.Excused += other.Excused
	v.Wrong += other.Wrong
	v.MaxError = max(v.MaxError, other.MaxError)
	v.Where.merge(other.Where)
}

// Comparable says why got cannot be compared with want, if it cannot.
func Comparable(got, want Array) error {
	if !got.Shape.Matches(want.Shape) {
		return fmt.Errorf("its shape is %v, but the buffer's is %v", want.Shape, got.Shape)
	}
	if got.Type.parts() != want.Type.parts() {
		return fmt.Errorf("it holds %v, which cannot be compared with the buffer's %v", want.Type, got.Type)
	}
	return nil
}

// Compare judges every element of got, which must be Comparable with rule.Want.
func Compare(ctx context.Context, got Array, rule Rule) (Verdict, error) {
	var (
		mu    sync.Mutex
		total Verdict
	)
	judge := func(chunk, wanted []byte, first int) {
		c := comparison{Rule: rule, gotType: got.Type, shape: got.Shape}
		if rule.Want != nil {
			c.wantType = rule.Want.Type
		}
		c.chunk(chunk, wanted, first)
		mu.Lock()
		defer mu.Unlock()
		total.merge(c.verdict)
	}
	var err error
	if rule.Want != nil {
		err = got.EachWith(ctx, *rule.Want, judge)
	} else {
		err = got.Each(ctx, func(chunk []byte, first int) error {
			judge(chunk, nil, first)
			return nil
		})
	}
	return total, err
}

// comparison works through one chunk.
type comparison struct {
	Rule
	gotType, wantType Type
	shape             Shape
	verdict           Verdict

	gotRoom, wantRoom [2 * blockLen]uint64
	errors            [blockLen]float64 // of the current block's elements: zero for a right one
}

func (c *comparison) chunk(got, want []byte, first int) {
	for block := range slices.Chunk(got, blockLen*c.gotType.Size) {
		count := len(block) / c.gotType.Size
		wanted := want[:count*c.wantType.Size]
		c.block(block, wanted, first)
		want, first = want[len(wanted):], first+count
	}
}

func (c *comparison) block(got, want []byte, first int) {
	count := len(got) / c.gotType.Size
	if c.Want != nil {
		if c.verdict.Compared += count; c.allClose(got, want) {
			return
		}
	}
	errors := c.errors[:count]
	clear(errors)
	wrong := false
	if c.Want != nil && (c.gotType != c.wantType || !bytes.Equal(got, want)) {
		wrong = c.measure(errors, got, want)
	}
	if c.Poisoned && (c.Partial || !c.gotType.poisonIsLikely()) {
		wrong = c.findPoison(errors, got, want) || wrong
	}
	if !wrong {
		return
	}
	for i, size := range errors {
		if size == 0 {
			continue
		}
		if c.verdict.Wrong++; c.verdict.Wrong == 1 {
			c.verdict.First, c.verdict.Got, c.verdict.Want = first+i, element(c.gotType, got, i), element(c.wantType, want, i)
		}
		c.verdict.MaxError = max(c.verdict.MaxError, size)
		c.verdict.Where.add(first+i, c.shape)
	}
}

func element(t Type, block []byte, i int) Scalar {
	return Scalar{t, bytes.Clone(block[i*t.Size:][:t.Size])}
}

// findPoison makes unwritten elements wrong, whatever was wanted, or excuses them.
func (c *comparison) findPoison(errors []float64, got, want []byte) (found bool) {
	poison, parts := c.gotType.poison(), c.gotType.parts()
	bits := decodeBits(c.gotRoom[:], c.gotType, got)
	if !slices.Contains(bits, poison) {
		return false
	}
	var wantBits []uint64
	if c.AsWanted {
		wantBits = decodeBits(c.wantRoom[:], c.wantType, want)
	}
	for i := range errors {
		if !slices.Contains(bits[i*parts:][:parts], poison) {
			continue
		}
		c.verdict.Unwritten++
		switch {
		case c.Partial && (!c.AsWanted || slices.Contains(wantBits[i*parts:][:parts], c.wantType.poison())):
			errors[i] = 0
			if c.verdict.Excused++; c.Want != nil {
				c.verdict.Compared--
			}
		case errors[i] == 0 && !c.gotType.poisonIsLikely():
			errors[i] = math.Inf(1)
		}
	}
	return true
}
