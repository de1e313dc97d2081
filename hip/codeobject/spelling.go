package codeobject

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

var (
	nameToken = lazy.Regexp(`[\pL\pN_$]+|::|\S`)
	// A demangler writes a literal's type as a cast or a suffix; people leave it out.
	literalCast    = lazy.Regexp(`\((?:(?:un)?signed |short|char|int|long| )+\)(-?\d)`)
	integerLiteral = lazy.Regexp(`^(0[xX][[:xdigit:]]+|\d+)[uUlL]*$`)
)

// typeWords may come in any order.
var typeWords = []string{"const", "volatile", "signed", "unsigned", "short", "long", "int", "char", "bool", "float", "double", "void"}

// typeAliases are the standard names of built-in types that are the same for every
// target, and the usual one of a vendor's type.
var typeAliases = map[string]string{
	"int8_t": "signed char", "int16_t": "short", "int32_t": "int",
	"uint8_t": "unsigned char", "uint16_t": "unsigned short", "uint32_t": "unsigned",
	"size_t": "unsigned long", "half": "__half",
}

// canonicalName is the same for spellings of a name that mean the same in C++.
func canonicalName(name string) string {
	if !strings.ContainsAny(name, " \t\r\n&(<") {
		return strings.TrimPrefix(name, "::")
	}
	name = strings.ReplaceAll(name, "(anonymous namespace)::", "")
	tokens := trimAddressOf(nameToken().FindAllString(literalCast().ReplaceAllString(name, "$1"), -1))

	var parts, words []string
	for i, token := range tokens {
		if alias, ok := typeAliases[token]; ok && i > 0 {
			if n := len(parts); n >= 2 && parts[n-2] == "std" {
				parts = parts[:n-2]
			}
			token = alias
		}
		if first, _, _ := strings.Cut(token, " "); slices.Contains(typeWords, first) {
			words = append(words, strings.Fields(token)...)
			continue
		}
		if len(words) > 0 {
			parts, words = append(parts, canonicalType(words)), nil
		}
		if digits := integerLiteral().FindStringSubmatch(token); digits != nil {
			if value, err := strconv.ParseUint(digits[1], 0, 64); err == nil {
				token = strconv.FormatUint(value, 10)
			}
		}
		if token != "::" || i > 0 && tokens[i-1] != "<" && tokens[i-1] != "," {
			parts = append(parts, token)
		}
	}
	return strings.Join(parts, "") + canonicalType(words)
}

// trimAddressOf removes a leading & and enclosing parentheses.
func trimAddressOf(tokens []string) []string {
	for len(tokens) > 1 {
		switch last := len(tokens) - 1; {
		case tokens[0] == "&":
			tokens = tokens[1:]
		case tokens[0] == "(" && tokens[last] == ")":
			tokens = tokens[1:last]
		default:
			return tokens
		}
	}
	return tokens
}

// canonicalType orders the words of a built-in type, and drops those that are implied.
func canonicalType(words []string) string {
	has := func(word string) bool { return slices.Contains(words, word) }
	if !has("int") && !has("char") && !has("double") && (has("signed") || has("unsigned") || has("short") || has("long")) {
		words = append(words, "int")
	}
	if !has("char") {
		words = slices.DeleteFunc(words, func(word string) bool { return word == "signed" })
	}
	slices.Sort(words)
	return strings.Join(append(words, ""), " ")
}
