package falloff

import (
	"slices"
	"strings"
)

// function is what is known of one from its declaration.
type function struct {
	name, result string // result is the token before the name
	static       bool
}

// functionEnd is the closing brace of a function that may be reached.
type functionEnd struct {
	position
	function
	used bool // every call uses the result
}

// maxHeader bounds the tokens that are kept of a declaration.
const maxHeader = 1024

// functionEnds returns none if the braces depend on #if.
func functionEnds(source string) (ends []functionEnd) {
	var (
		tokens   = scanner{source: source, position: position{file: `""`, line: 1}}
		header   []string // the declaration so far
		current  function
		marks    bool  // this is the body of a function that needs a mark
		depth    int   // of braces, not counting the scopes
		scopes   int   // namespaces and extern "C" blocks
		branches []int // the depth at each open #if
		previous string
		returns  bool // the body's last statement is a return
	)
	for token := tokens.next(); token != ""; token = tokens.next() {
		if token[0] == '#' {
			if strings.HasPrefix(token, "#if") {
				branches = append(branches, depth)
			} else if strings.HasPrefix(token, "#el") || token == "#endif" {
				if len(branches) == 0 || branches[len(branches)-1] != depth {
					return nil
				}
				if returns = false; token == "#endif" { // the return may be in a branch that is left out
					branches = branches[:len(branches)-1]
				}
			}
			continue
		}
		if depth == 1 && endsStatement(previous) && token != "}" && token != ";" {
			returns = token == "return"
		}
		returns = returns || token == "___" && previous == "(" // nvcc ends the host's copy of a device function with exit(___)
		switch {
		case token == "{" && depth == 0 && opensScope(header):
			scopes++
		case token == "{" && depth == 0:
			if !slices.Contains(header, "catch") { // a function-try-block's handler is part of the function
				current, marks = declared(header)
				marks = marks || previous == ";" // old C declares parameters before the body
			}
			depth, returns = 1, false
		case token == "{":
			depth++
		case token == "}" && depth == 0:
			scopes--
		case token == "}":
			if depth--; depth == 0 && marks && !returns && !tokens.system {
				ends = append(ends, functionEnd{position: position{tokens.offset - 1, tokens.line, tokens.file}, function: current})
			}
		case depth == 0 && len(header) < maxHeader:
			header = append(header, token)
		}
		if previous = token; endsStatement(token) {
			header = header[:0]
		}
	}
	if depth != 0 || scopes != 0 {
		return nil
	}
	return ends
}

func endsStatement(token string) bool { return token == ";" || token == "{" || token == "}" }

func opensScope(header []string) bool {
	n := len(header)
	return slices.Contains(header, "namespace") || n >= 2 && header[n-2] == "extern" && header[n-1][0] == '"'
}

var (
	// unmarked are the words of a declaration that is no plain host function, or needs no mark.
	unmarked = strings.Fields("template constexpr consteval operator __device__ __global__ main =")
	// suffixes may follow a function's parameters, and may have parentheses of their own.
	suffixes = strings.Fields("__attribute__ __declspec noexcept throw decltype alignas __align__ asm __asm__ try -")
)

// declared returns the function that the tokens declare, if it may need a mark.
func declared(header []string) (f function, needs bool) {
	parentheses := 0
	for i, token := range header {
		switch {
		case token == "naked" || token == "__naked__":
			return f, false
		case token == "static" && parentheses == 0:
			f.static = true
		case token == ")":
			if parentheses--; parentheses == 0 && i+1 < len(header) && !slices.Contains(suffixes, header[i+1]) {
				needs = false // these were no parameters, but part of a type
			}
		case token == "(":
			if parentheses++; parentheses == 1 && i > 0 && !slices.Contains(suffixes, header[i-1]) {
				needs = i == 1 || header[i-2] != "void" && header[i-2] != ":"
				if i > 1 && isWord(header[i-1][0]) {
					f.name, f.result = header[i-1], header[i-2]
				}
			}
		case parentheses == 0 && slices.Contains(unmarked, token):
			return f, false
		}
	}
	return f, needs && parentheses == 0
}
