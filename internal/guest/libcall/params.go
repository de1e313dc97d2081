package libcall

import (
	"cmp"
	"debug/dwarf"
	"strings"

	"github.com/hiploader/hiploader/hip/codeobject"
)

const (
	pointerBytes = 8
	// parameterPack is DW_TAG_GNU_formal_parameter_pack.
	parameterPack dwarf.Tag = 0x4108
)

// paramsOf lists a function's parameters, unless it is variadic.
func paramsOf(debug *dwarf.Data, function *dwarf.Entry) (params []codeobject.Param, known bool) {
	// The copy of an inlined function may leave out the parameters that it does not use.
	function = cmp.Or(entryAt(debug, function.Val(dwarf.AttrAbstractOrigin)), function)
	entries := debug.Reader()
	entries.Seek(function.Offset)
	_, _ = entries.Next() // the function itself, which has been read before
	for function.Children {
		entry, _ := entries.Next()
		switch {
		case entry == nil || entry.Tag == dwarf.TagUnspecifiedParameters || entry.Tag == parameterPack:
			return nil, false
		case entry.Tag == 0:
			return params, true
		case entry.Tag == dwarf.TagFormalParameter:
			param, _ := paramAt(debug, attribute(debug, entry, dwarf.AttrType), maxHops)
			if param.Kind == codeobject.Named { // which to the host might be an enum
				param.Kind = codeobject.ByValue
			}
			params = append(params, param)
		}
		entries.SkipChildren()
	}
	return nil, true
}

// scalarKinds are by DW_AT_encoding.
var scalarKinds = map[int64]codeobject.Kind{
	2: codeobject.Bool, 4: codeobject.Float, 5: codeobject.Int, 6: codeobject.Int, 7: codeobject.Uint, 8: codeobject.Uint, 16: codeobject.Uint,
}

// paramAt describes a type. Like a mangled name, it sees through typedefs, and spells const only of what is pointed to.
func paramAt(debug *dwarf.Data, reference any, hops int) (param codeobject.Param, isConst bool) {
	entry := entryAt(debug, reference)
	if entry == nil || hops == 0 {
		return codeobject.Param{Type: codeobject.Type{Spelling: "void"}}, false
	}
	name, _ := entry.Val(dwarf.AttrName).(string)
	size, _ := entry.Val(dwarf.AttrByteSize).(int64)
	switch entry.Tag {
	case dwarf.TagBaseType:
		encoding, _ := entry.Val(dwarf.AttrEncoding).(int64)
		kind := map[string]codeobject.Kind{"char": codeobject.Char, "__bf16": codeobject.BFloat}[name]
		param.Type = codeobject.Type{Kind: cmp.Or(kind, scalarKinds[encoding], codeobject.Named), Size: int(size), Spelling: name}
	case dwarf.TagEnumerationType:
		param.Type = codeobject.Type{Kind: codeobject.Int, Size: int(size), Spelling: cmp.Or(name, "enum")}
	case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagPtrToMemberType:
		param.Type = codeobject.TypeNamed(cmp.Or(name, "struct"))
	case dwarf.TagSubroutineType:
		param.Type = codeobject.TypeNamed("function")
	case dwarf.TagPointerType, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType:
		target, isConst := paramAt(debug, entry.Val(dwarf.AttrType), hops-1)
		spelling := target.Spelling
		if isConst && target.Kind != codeobject.Pointer {
			spelling = "const " + spelling
		}
		mark := map[dwarf.Tag]string{dwarf.TagPointerType: "*", dwarf.TagReferenceType: "&", dwarf.TagRvalueReferenceType: "&&"}[entry.Tag]
		param.Type, param.Elem = codeobject.Type{Kind: codeobject.Pointer, Size: pointerBytes, Spelling: spelling + mark}, target.Type
	default: // a typedef, a qualifier, or an array, whose elements are what a buffer holds
		param, isConst = paramAt(debug, entry.Val(dwarf.AttrType), hops-1)
		if entry.Tag == dwarf.TagTypedef && strings.HasPrefix(param.Spelling, "struct") && param.Kind == codeobject.Named {
			param.Spelling = name
		}
		if entry.Val(dwarf.Attr(0x2107)) != nil { // DW_AT_GNU_vector
			param.Type = codeobject.TypeNamed("a vector of " + param.Spelling)
		}
	}
	return param, isConst || entry.Tag == dwarf.TagConstType
}
