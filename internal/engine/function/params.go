package function

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
)

// wordBytes is the size of a register. Every parameter is packed into one.
const wordBytes = 8

// settle gives each parameter its type: the declared one, or where that says too little, the argument's own.
func settle(declared, given []codeobject.Param) ([]codeobject.Param, error) {
	params := slices.Clone(declared)
	if declared == nil {
		params = slices.Clone(given)
	}
	if len(params) != len(given) {
		return nil, fmt.Errorf("expected %d arguments (%s), given %d", len(params), codeobject.SpellParams(params), len(given))
	}
	for i := range params {
		p := &params[i]
		// A mangled name does not tell an enum from a struct, nor the size of either.
		mayBeEnum := p.Kind == codeobject.Named && p.Size == 0 && (given[i].Kind == codeobject.Int || given[i].Kind == codeobject.Uint)
		if mayBeEnum || p.Kind == codeobject.Unknown && given[i].Kind != codeobject.Unknown {
			p.Kind, p.Size = given[i].Kind, given[i].Size
		}
		if err := passable(*p); err != nil {
			return nil, fmt.Errorf("argument %d: %w", i+1, err)
		}
		p.Offset = i * wordBytes
	}
	return params, nil
}

// passable refuses the types whose place in a call depends on what no library records for certain.
func passable(p codeobject.Param) error {
	// Each vendor's half and bfloat16 is a struct. Only the compilers' own are numbers.
	isWrapped := isFloat(p) && p.Size < 4 && !slices.Contains([]string{"", "_Float16", "__bf16", "std::bfloat16_t"}, p.Spelling)
	switch {
	case p.Kind == codeobject.Unknown:
		return fmt.Errorf("the library does not record its type; add a suffix, as in 7i32 or 2.5f32, or build it with -g")
	case p.Kind == codeobject.Pointer && p.Elem.Kind == codeobject.Named && strings.HasSuffix(p.Spelling, "&") && p.Elem.Size == 0:
		return fmt.Errorf("%s refers to an object, which no buffer can stand for; call a function that takes pointers and numbers", p.Spelling)
	case p.Kind == codeobject.Named && p.Size == 0:
		return fmt.Errorf("%s cannot be passed by value; if it is an enum, give a number with a suffix, as in 2i32", p.Spell())
	case p.Kind == codeobject.Named || p.Kind == codeobject.ByValue || isWrapped || p.Size < 1 || p.Size > wordBytes:
		return fmt.Errorf("%s cannot be passed by value; a function may take pointers, integers, enums, float and double", cmp.Or(p.Spelling, "a struct"))
	}
	return nil
}

func isFloat(p codeobject.Param) bool {
	return p.Kind == codeobject.Float || p.Kind == codeobject.BFloat
}

// words widens the packed arguments, as code that clang built expects of its caller.
func words(params []codeobject.Param, packed []byte) (args []*pluginpb.Word) {
	for _, p := range params {
		var word [wordBytes]byte
		copy(word[:], packed[p.Offset:][:p.Size])
		bits, unused := binary.LittleEndian.Uint64(word[:]), 64-8*p.Size
		if p.Kind == codeobject.Int || p.Kind == codeobject.Char && runtime.GOARCH == "amd64" {
			bits = uint64(int64(bits) << unused >> unused)
		}
		args = append(args, &pluginpb.Word{Bits: bits, IsFloat: isFloat(p)})
	}
	return args
}
