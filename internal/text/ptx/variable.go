package ptx

import (
	"strconv"
	"strings"
)

// Variable is a declared variable, register or parameter.
type Variable struct {
	Name  string
	Space string // "global", "shared", "reg" and so on
	Type  string // of an element: "u32"
	// Bytes is 0 for an array of unknown length, and for a texture or a predicate.
	Bytes, Align int
	Array        bool
	// Count is n for registers that are declared as Name<n>, and are called Name0, Name1 and so on.
	Count int
	// Spelling is the declaration up to its first name: ".reg .b32".
	Spelling string
	// Pointer is set for a parameter that has the attribute .ptr.
	Pointer, Extern, Managed bool
	Initializer              Operand
}

var spaces = []string{".reg", ".global", ".const", ".shared", ".local", ".param", ".tex"}

// TypeBytes is the size of a fundamental type, such as "u32". For any other word it is 0.
func TypeBytes(word string) int { return typeBytes[word] }

var typeBytes = map[string]int{
	"b8": 1, "u8": 1, "s8": 1,
	"b16": 2, "u16": 2, "s16": 2, "f16": 2, "bf16": 2,
	"b32": 4, "u32": 4, "s32": 4, "f32": 4, "tf32": 4, "f16x2": 4, "bf16x2": 4,
	"b64": 8, "u64": 8, "s64": 8, "f64": 8,
	"b128": 16,
}

// Lanes is the length of a vector, such as "v4". For any other word it is 0.
func Lanes(word string) int { return lanes[word] }

var lanes = map[string]int{"v2": 2, "v4": 4, "v8": 8}

func (l *lexer) declaration(extern bool) (variables []Variable) {
	common := l.variableType()
	common.Extern = extern
	for more := true; more; more = l.accept(",") {
		variables = append(variables, l.declarator(common))
	}
	l.expect(";")
	return variables
}

// variableType reads what comes before a declaration's first name.
func (l *lexer) variableType() Variable {
	start := l.start
	v, length := Variable{Space: l.next()[1:]}, 1
	for isDotted(l.token) {
		switch word := l.next()[1:]; {
		case word == "align":
			if alignment := l.number(); !v.Pointer { // after .ptr it is that of the target
				v.Align = alignment
			}
		case word == "attribute":
			v.Managed = strings.Contains(l.parenthesized(), ".managed")
		case word == "ptr":
			v.Pointer = true
		case Lanes(word) > 0:
			length = Lanes(word)
		case TypeBytes(word) > 0:
			v.Type = word
		}
	}
	v.Spelling, v.Bytes = l.since(start), TypeBytes(v.Type)*length
	if v.Align == 0 {
		v.Align = max(v.Bytes, 1)
	}
	return v
}

func (l *lexer) declarator(v Variable) Variable {
	v.Name = l.name()
	if l.accept("<") {
		v.Count = l.number()
		l.expect(">")
	}
	for l.accept("[") {
		length := 0
		if l.token != "]" {
			length = l.number()
		}
		if length > 0 && v.Bytes > 1<<48/length {
			l.fail("a smaller array")
		}
		v.Array, v.Bytes = true, v.Bytes*length
		l.expect("]")
	}
	if l.accept("=") {
		v.Initializer = Operand(l.until(";,", nil))
	}
	return v
}

func unquote(token string) string {
	if text, err := strconv.Unquote(token); err == nil {
		return text
	}
	return strings.Trim(token, `"`)
}
