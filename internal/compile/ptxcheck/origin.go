package ptxcheck

import (
	"slices"

	"github.com/hiploader/hiploader/internal/text/ptx"
)

// origin is what a register's value derives from, on every path. A variable is certain, and an access outside it
// is a fault. An argument is only a guess at where the quick test should look.
type origin struct {
	kind   originKind
	name   string
	offset int64 // within a parameter
}

type originKind int

// The later of two kinds prevails in a sum.
const (
	undefined       originKind = iota
	number                     // or a pointer of which nothing is known
	parameter                  // of 64 bits, which may be a pointer
	pointerArgument            // a parameter that is used as one
	variable
	mixed
)

func (o origin) join(other origin) origin {
	switch {
	case o == other || other.kind == undefined:
		return o
	case o.kind == undefined:
		return other
	case max(o.kind, other.kind) <= parameter:
		return origin{kind: number}
	}
	return origin{kind: mixed}
}

func (o origin) plus(other origin) origin {
	switch {
	case min(o.kind, other.kind) == undefined:
		return origin{}
	case min(o.kind, other.kind) >= pointerArgument:
		return origin{kind: mixed}
	case other.kind > o.kind:
		return other
	}
	return o
}

// findOrigins ignores the order of instructions. It ends, since a join can change a register only three times.
func (f *function) findOrigins() {
	f.origins = map[string]origin{}
	for _, p := range f.Params {
		if p.Space == "reg" {
			f.origins[p.Name] = origin{kind: number}
		}
	}
	for changed := true; changed; {
		changed = false
		for _, s := range f.body {
			if s.Kind != ptx.Instruction || !s.hasResult() {
				continue
			}
			result := f.resultOrigin(s)
			for name := range s.results {
				if joined := f.origins[name].join(result); joined != f.origins[name] {
					f.origins[name], changed = joined, true
				}
				result.offset += loadedBytes(s, result)
			}
		}
	}
}

// loadedBytes is the step between the parts of a parameter that one vector load reads.
func loadedBytes(s *statement, o origin) int64 {
	if s.Opcode == "ld" && o.name != "" {
		return 8
	}
	return 0
}

func (f *function) originOf(operand ptx.Operand) origin {
	name, _, ok := operand.Sum()
	switch {
	case !ok:
		return f.derivedFrom(operand)
	case f.isRegister(name):
		return f.origins[name]
	case f.variable(name) != nil:
		return origin{kind: variable, name: name}
	}
	return origin{kind: number}
}

// derivedFrom is the origin of anything else than a sum. Part of a variable's address may be in it.
func (f *function) derivedFrom(operands ...ptx.Operand) origin {
	for _, operand := range operands {
		for name := range operand.Names {
			if f.origins[name].kind >= variable || f.variable(name) != nil {
				return origin{kind: mixed}
			}
		}
	}
	return origin{kind: number}
}

var wholeWords = []string{"u32", "s32", "b32", "u64", "s64", "b64"}

func (s *statement) convertsWords() bool {
	return len(s.Modifiers) == 2 && slices.Contains(wholeWords, s.Modifiers[0]) && slices.Contains(wholeWords, s.Modifiers[1])
}

func (f *function) resultOrigin(s *statement) origin {
	operand := func(i int) origin { return f.originOf(s.Operand(i)) }
	if s.Opcode == "ld" {
		return f.loadedOrigin(s)
	}
	if len(s.accesses) > 0 || s.Opcode == "setp" || s.Opcode == "call" {
		return origin{kind: number}
	}
	if _, _, single := s.Operands[0].Sum(); !single || s.Has("hi", "cc", "sat") || !s.Has(wholeWords...) {
		return f.derivedFrom(s.Operands[1:]...)
	}
	switch s.Opcode {
	case "mov":
		return operand(1)
	case "cvt":
		if s.convertsWords() {
			return operand(1)
		}
	case "cvta":
		return operand(1).asPointer()
	case "add", "or", "xor":
		return operand(1).plus(operand(2))
	case "mad":
		return operand(3).plus(f.derivedFrom(s.Operand(1), s.Operand(2)))
	case "selp":
		return operand(1).join(operand(2))
	case "sub":
		if operand(2).kind < pointerArgument {
			return operand(1).plus(f.derivedFrom(s.Operand(2)))
		}
	case "and":
		if name, mask, ok := s.Operand(2).Sum(); ok && name == "" && mask < 0 && mask >= -1024 { // it aligns an address
			return operand(1)
		}
	}
	return f.derivedFrom(s.Operands[1:]...)
}

func (o origin) asPointer() origin {
	switch o.kind {
	case parameter:
		o.kind = pointerArgument
	case number:
		o.kind = mixed
	}
	return o
}

func (f *function) loadedOrigin(s *statement) origin {
	name, offset, _ := s.Operand(1).Address()
	if f.Kernel && s.Has("param", "param::entry") && s.Has("u64", "b64") {
		if i := slices.IndexFunc(f.Params, func(p ptx.Variable) bool { return p.Name == name }); i >= 0 {
			o := origin{kind: parameter, name: name, offset: offset}
			if f.Params[i].Pointer {
				return o.asPointer()
			}
			return o
		}
	}
	return origin{kind: number}
}

// constantAddress follows a register that has one definition back to a variable's address.
func (f *function) constantAddress(name string) (v *ptx.Variable, offset int64) {
	for range 8 {
		if v := f.variable(name); v != nil {
			return v, offset
		}
		if len(f.definitions[name]) != 1 {
			break
		}
		s := f.definitions[name][0]
		source, added, ok := s.addedConstant()
		if s.Opcode == "cvta" && s.Guard == "" {
			source, added, ok = s.Operand(1).Sum()
		}
		if !ok {
			break
		}
		name, offset = source, offset+added
	}
	return nil, 0
}

// addedConstant reads an instruction that copies a register or an address, and may add a constant.
func (s *statement) addedConstant() (source string, added int64, ok bool) {
	if _, _, single := s.Operand(0).Sum(); !single || s.probe || s.Guard != "" || len(s.Modifiers) != 1 || !s.Has(wholeWords...) {
		return "", 0, false
	}
	source, added, ok = s.Operand(1).Sum()
	name, constant, isSum := s.Operand(2).Sum()
	if s.Opcode == "add" && isSum && name == "" {
		added += constant
	} else if s.Opcode != "mov" {
		return "", 0, false
	}
	return source, added, ok && source != "" && -1<<24 < added && added < 1<<24
}
