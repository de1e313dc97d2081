package ptxcheck

import (
	"math/bits"

	"github.com/hiploader/hiploader/internal/text/ptx"
)

// maxZeros is enough for the widest access.
const maxZeros = 8

// findZeros finds how many low bits are zero in each register's distance from its origin, or in its value if it has none.
// It begins with the most, and lowers each count until all hold.
func (f *function) findZeros() {
	f.zeros = map[string]int{}
	for name := range f.definitions {
		f.zeros[name] = maxZeros
	}
	for _, p := range f.Params {
		delete(f.zeros, p.Name)
	}
	for changed := true; changed; {
		changed = false
		for _, s := range f.body {
			for name := range s.results {
				if zeros := f.resultZeros(s, f.origins[name]); zeros < f.zeros[name] {
					f.zeros[name], changed = zeros, true
				}
			}
		}
	}
}

func (o origin) sameAs(other origin) bool { return o.name == other.name && o.offset == other.offset }

// zerosOf counts them in an operand's distance from an origin, which may be none.
func (f *function) zerosOf(operand ptx.Operand, from origin) int {
	name, offset, ok := operand.Sum()
	if !ok || !f.originOf(operand).sameAs(from) {
		return 0
	}
	zeros := min(bits.TrailingZeros64(uint64(offset)), maxZeros)
	if name != "" && f.variable(name) == nil {
		zeros = min(zeros, f.zeros[name])
	}
	return zeros
}

func (f *function) resultZeros(s *statement, o origin) int {
	plain := func(i int) int { return f.zerosOf(s.Operand(i), origin{}) }
	relative := func(i int) int { return f.zerosOf(s.Operand(i), o) }
	if s.Opcode == "ld" && o.name != "" && f.loadedOrigin(s).name == o.name {
		return maxZeros
	}
	if _, _, single := s.Operands[0].Sum(); !single || o.kind == mixed || s.probe || s.Has("hi", "sat") || !s.Has(wholeWords...) {
		return 0
	}
	switch s.Opcode {
	case "mov", "cvta":
		return relative(1)
	case "cvt":
		if s.convertsWords() {
			return relative(1)
		}
	case "selp":
		return min(relative(1), relative(2))
	case "add", "sub":
		return max(min(relative(1), plain(2)), min(plain(1), relative(2)))
	case "mad":
		return min(plain(1)+plain(2), relative(3))
	case "mul":
		return min(plain(1)+plain(2), maxZeros)
	case "shl":
		if name, count, ok := s.Operand(2).Sum(); ok && name == "" && count >= 0 {
			return plain(1) + int(min(count, maxZeros))
		}
	case "and":
		if o.name == "" {
			return max(plain(1), plain(2))
		}
	case "or", "xor":
		if o.name == "" {
			return min(plain(1), plain(2))
		}
	}
	return 0
}

// aligned reports whether a group's distance from its origin is surely a multiple of its alignment.
func (f *function) aligned(g *group) bool {
	o := f.originOf(ptx.Operand(g.base))
	return o.name != "" && 1<<f.zerosOf(ptx.Operand(g.base), o) >= g.align && g.low%int64(g.align) == 0
}
