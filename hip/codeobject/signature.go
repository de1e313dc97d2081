package codeobject

import (
	"strconv"
	"strings"
	"sync"

	"github.com/ianlancetaylor/demangle"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

const (
	pointerSize = 8
	// maxMangled bounds the demangler's recursion. Longer names stay as they are.
	maxMangled = 1 << 15
)

// nvccInternal is the namespace in which NVIDIA's compilers put static things.
var nvccInternal = lazy.Regexp(`_INTERNAL_\w+::`)

// parseMangled is nil for a name that is not a mangled one.
func parseMangled(name string) demangle.AST {
	if !strings.HasPrefix(name, "_Z") || len(name) > maxMangled {
		return nil
	}
	name, _, _ = strings.Cut(name, ".") // clang adds a suffix to static things
	ast, err := demangle.ToAST(name)
	if err != nil {
		return nil
	}
	return ast
}

func spell(ast demangle.AST) string {
	text := demangle.ASTToString(ast, demangle.MaxLength(14))
	if strings.Contains(text, "_INTERNAL_") {
		text = nvccInternal().ReplaceAllString(text, "")
	}
	return text
}

// Demangle returns the C++ declaration of a mangled name. Any other name is returned as it is.
func Demangle(lowered string) string {
	if ast := parseMangled(lowered); ast != nil {
		return spell(ast)
	}
	return lowered
}

// Label returns a lowered name as a person would write it, without types of parameters:
// "ns::scale<float>".
func Label(lowered string) string { return label(lowered, parseMangled(lowered)) }

func label(lowered string, parsed demangle.AST) string {
	switch ast := parsed.(type) {
	case nil:
		return lowered
	case *demangle.Typed:
		return spell(ast.Name)
	default:
		return spell(ast)
	}
}

// Signature decodes the parameters in a function's lowered name, if that is a mangled one. It leaves 0 in
// Offset, and in Size where the name does not tell it.
func Signature(lowered string) (params []Param, isMangled bool) {
	ast := parseMangled(lowered)
	return signature(ast), ast != nil
}

// TypeNamed describes the struct or other named type that is spelt so, such as __half or float4.
func TypeNamed(spelling string) Type { return typeOf(&demangle.Name{Name: spelling}, false) }

// signature decodes the parameters in a function's lowered name. It leaves 0 in
// Offset, and in Size where the name does not tell it.
func signature(lowered demangle.AST) []Param {
	if typed, ok := lowered.(*demangle.Typed); ok {
		if function, ok := typed.Type.(*demangle.FunctionType); ok {
			// Of functions, only templates have their return type in their name.
			return appendParams(nil, function.Args, function.Return != nil)
		}
	}
	return nil
}

func appendParams(params []Param, types []demangle.AST, inTemplate bool) []Param {
	for _, ast := range types {
		switch ast := ast.(type) {
		case *demangle.ExprList: // an expanded parameter pack
			params = appendParams(params, ast.Exprs, inTemplate)
		case *demangle.ArgumentPack:
			params = appendParams(params, ast.Args, inTemplate)
		default:
			param := Param{Type: typeOf(ast, inTemplate)}
			if target := pointee(ast); target != nil {
				param.Elem = elementType(target, inTemplate)
			}
			params = append(params, param)
		}
	}
	return params
}

func unqualified(ast demangle.AST) demangle.AST {
	for {
		switch qualified := ast.(type) {
		case *demangle.TypeWithQualifiers:
			ast = qualified.Base
		case *demangle.VendorQualifier:
			ast = qualified.Type
		default:
			return ast
		}
	}
}

// pointee is nil unless the type is passed as an address.
func pointee(ast demangle.AST) demangle.AST {
	switch ast := unqualified(ast).(type) {
	case *demangle.PointerType:
		return ast.Base
	case *demangle.ReferenceType:
		return ast.Base
	}
	return nil
}

// elementType is what a buffer of the type holds: float, for rows of float[16].
func elementType(ast demangle.AST, inTemplate bool) Type {
	for {
		array, ok := unqualified(ast).(*demangle.ArrayType)
		if !ok {
			return typeOf(ast, inTemplate)
		}
		ast = array.Element
	}
}

func typeOf(ast demangle.AST, inTemplate bool) Type {
	ast = unqualified(ast)
	if target := pointee(ast); target != nil {
		return Type{Kind: Pointer, Size: pointerSize, Spelling: spellPointer(ast, target)}
	}
	spelling := spell(ast)
	if t, ok := scalarTypes[spelling]; ok {
		t.Spelling = spelling
		return t
	}
	if t, ok := vectorTypes()[spelling]; ok {
		return t
	}
	switch ast.(type) {
	case *demangle.Name, *demangle.Template, *demangle.TaggedName, *demangle.VectorType:
		return Type{Kind: Named, Spelling: spelling}
	case *demangle.Qualified:
		// A template's name leaves T::type and Traits<T>::type unresolved, so
		// there a qualified name could stand for any type.
		if !inTemplate {
			return Type{Kind: Named, Spelling: spelling}
		}
	}
	return Type{Spelling: spelling}
}

// spellPointer puts const first, as most people do.
func spellPointer(pointer, target demangle.AST) string {
	spelling, base := spell(pointer), spell(unqualified(target))
	if pointee(target) == nil && strings.HasPrefix(spelling, base+" const") {
		return "const " + base + spelling[len(base+" const"):]
	}
	return spelling
}

var scalarTypes = map[string]Type{
	"bool": {Kind: Bool, Size: 1}, "char": {Kind: Char, Size: 1},
	"signed char": {Kind: Int, Size: 1}, "unsigned char": {Kind: Uint, Size: 1}, "char8_t": {Kind: Uint, Size: 1},
	"short": {Kind: Int, Size: 2}, "unsigned short": {Kind: Uint, Size: 2}, "char16_t": {Kind: Uint, Size: 2},
	"int": {Kind: Int, Size: 4}, "unsigned int": {Kind: Uint, Size: 4}, "char32_t": {Kind: Uint, Size: 4}, "wchar_t": {Kind: Int, Size: 4},
	"long": {Kind: Int, Size: 8}, "unsigned long": {Kind: Uint, Size: 8},
	"long long": {Kind: Int, Size: 8}, "unsigned long long": {Kind: Uint, Size: 8},
	"__int128": {Kind: Int, Size: 16}, "unsigned __int128": {Kind: Uint, Size: 16},
	"float": {Kind: Float, Size: 4}, "double": {Kind: Float, Size: 8},
	"__half": {Kind: Float, Size: 2}, "half": {Kind: Float, Size: 2}, "_Float16": {Kind: Float, Size: 2},
	"__nv_bfloat16": {Kind: BFloat, Size: 2}, "__hip_bfloat16": {Kind: BFloat, Size: 2},
	"hip_bfloat16": {Kind: BFloat, Size: 2}, "std::bfloat16_t": {Kind: BFloat, Size: 2},
	"__half2": {Kind: Named, Size: 4}, "__nv_bfloat162": {Kind: Named, Size: 4}, "__hip_bfloat162": {Kind: Named, Size: 4},
}

// laneTypes maps the stem of a vector type's name to the type of its lanes.
var laneTypes = map[string]string{
	"char": "char", "uchar": "unsigned char", "short": "short", "ushort": "unsigned short",
	"int": "int", "uint": "unsigned int", "long": "long", "ulong": "unsigned long",
	"longlong": "long long", "ulonglong": "unsigned long long", "float": "float", "double": "double",
}

// vectorTypes has float4 and its like, by CUDA's names and by HIP's.
var vectorTypes = sync.OnceValue(func() map[string]Type {
	types := map[string]Type{}
	for stem, lane := range laneTypes {
		for lanes := 1; lanes <= 4; lanes++ {
			t := Type{Kind: Named, Size: lanes * scalarTypes[lane].Size, Spelling: stem + strconv.Itoa(lanes)}
			types[t.Spelling] = t
			types["HIP_vector_type<"+lane+", "+strconv.Itoa(lanes)+"u>"] = t
		}
	}
	return types
})
