// Package falloff makes a C or C++ function record that it reached its closing
// brace, where its result is whatever a register holds. Compilers warn that this
// might happen, also of correct code, and C has no way to trap it.
package falloff

import (
	"fmt"
	"slices"
	"strings"
)

// Variable is an exported array of two C strings. The last function to fall off
// its end leaves there its name, and the place as FILE:LINE.
const Variable = "hiploader_fell_off"

const prologue = `__attribute__((weak, visibility("default"))) const char* volatile ` + Variable + `[2];
#define HIPLOADER_FELL_OFF(line) ` + Variable + `[0] = __func__, ` + Variable + `[1] = __FILE__ ":" line;
`

// devicePrologue is for a compiler that makes a pass for a GPU, whose code cannot reach the variable.
const devicePrologue = `#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#undef HIPLOADER_FELL_OFF
#define HIPLOADER_FELL_OFF(line)
#endif
`

// Mark adds an assignment before the closing brace of each function that a library
// may export, unless it returns void or ends in a return statement. Every line keeps
// its number. A source whose braces depend on the preprocessor is left as it is.
func Mark(source string, forGPU bool) string {
	source = strings.TrimPrefix(source, "\ufeff")
	ends := functionEnds(source)
	if len(ends) == 0 {
		return source
	}
	var marked strings.Builder
	marked.WriteString(prologue)
	if forGPU {
		marked.WriteString(devicePrologue)
	}
	marked.WriteString("#line 1\n")
	copied := 0
	for _, end := range ends {
		fmt.Fprintf(&marked, `%s HIPLOADER_FELL_OFF("%d")`, source[copied:end.offset], end.line)
		copied = end.offset
	}
	return marked.String() + source[copied:]
}

// functionEnd is the closing brace of a function.
type functionEnd struct{ offset, line int }

// maxHeader bounds the tokens that are kept of a declaration.
const maxHeader = 1024

func functionEnds(source string) (ends []functionEnd) {
	var (
		tokens     = scanner{source: source, line: 1}
		header     []string // the declaration so far
		hasKernels = strings.Contains(source, "hreadIdx")
		marks      bool  // this is the body of a function that needs a mark
		depth      int   // of braces, not counting the scopes
		scopes     int   // namespaces and extern "C" blocks
		branches   []int // the depth at each open #if
		startsNext bool  // the next token starts a statement
		returns    bool  // the body's last statement is a return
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
		if depth == 1 && startsNext && token != "}" && token != ";" {
			returns = token == "return"
		}
		startsNext = token == ";" || token == "{" || token == "}"
		switch {
		case token == "{" && depth == 0 && opensScope(header):
			scopes++
		case token == "{" && depth == 0:
			if !slices.Contains(header, "catch") { // a function-try-block's handler is part of the function
				marks = needsMark(header, hasKernels)
			}
			depth, returns = 1, false
		case token == "{":
			depth++
		case token == "}" && depth == 0:
			scopes--
		case token == "}":
			if depth--; depth == 0 && marks && !returns {
				ends = append(ends, functionEnd{tokens.offset - 1, tokens.line})
			}
		case depth == 0 && len(header) < maxHeader:
			header = append(header, token)
		}
		if startsNext {
			header = header[:0]
		}
	}
	if depth != 0 || scopes != 0 {
		return nil
	}
	return ends
}

func opensScope(header []string) bool {
	n := len(header)
	return slices.Contains(header, "namespace") || n >= 2 && header[n-2] == "extern" && header[n-1] == `"C"`
}

var (
	// unmarked are the words of a declaration that is no exported host function, or needs no mark.
	unmarked = strings.Fields("static template constexpr consteval operator __device__ __global__ main = :")
	// suffixes look like a function's name, and may follow its parameters.
	suffixes = strings.Fields("__attribute__ __declspec noexcept throw decltype alignas __align__ asm __asm__")
)

// needsMark reports whether the tokens declare a function that is to be marked.
func needsMark(header []string, hasKernels bool) (needs bool) {
	parentheses := 0
	for i, token := range header {
		switch {
		case token == ")":
			parentheses--
		case token == "(":
			if parentheses++; parentheses == 1 && i > 0 && !slices.Contains(suffixes, header[i-1]) {
				// A macro that is the whole declaration may declare a kernel.
				needs = i > 1 && header[i-2] != "void" || i == 1 && !hasKernels
			}
		case parentheses > 0:
		case slices.Contains(unmarked, token):
			return false
		case token == "struct" || token == "class" || token == "union" || token == "enum":
			needs = false // what came before was a macro
		}
	}
	return needs
}
