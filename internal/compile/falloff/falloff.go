// Package falloff makes a C or C++ function report that it has reached its closing
// brace, where its result is whatever a register holds, or the compiler has put a trap.
// Compilers warn that this might happen, also of correct code, and C has no way to catch it.
package falloff

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"structs"

	"github.com/hiploader/hiploader/hip/driver"
)

// Function is what each mark calls.
const Function = "hiploader_fell_off"

// HookVariable is the [Hook] that a marked library exports.
const HookVariable = "hiploader_end_hook"

// Hook is set by whoever calls a function, to hear of it falling off its end.
type Hook struct {
	_ structs.HostLayout
	// Caller is at most 32 bytes before the address that the function returns to.
	Caller uintptr
	// Report is a C function. It gets the address of an [End], and Context.
	Report, Context uintptr
}

// End holds two C strings: a function's name, and its closing brace as FILE:LINE.
type End struct {
	_               structs.HostLayout
	Function, Place uintptr
}

// prologue is a system header, so that the user's options find nothing to warn of.
const prologue = `# 1 "<hiploader>" 3
struct hiploader_hook { unsigned long caller; void (*report)(const char**, void*); void* context; };
__attribute__((weak, visibility("default"))) struct hiploader_hook ` + HookVariable + `;
__attribute__((weak, visibility("hidden"))) void ` + Function + `(const char* function, const char* place, void* caller) {
  const char* end[2] = {function, place};
  if ((unsigned long)caller - ` + HookVariable + `.caller < 32) ` + HookVariable + `.report(end, ` + HookVariable + `.context);
}
# 1 "<hiploader>"
`

// Compile calls compile with the text marked. It should be preprocessed, or else included files and
// macros hide functions. If that fails, the plain text is tried, so that any error is about the user's own.
func Compile(text string, compile func(text string) error) error {
	marked := mark(text)
	err := compile(marked)
	if errors.As(err, new(*driver.CompileError)) && marked != text {
		return compile(text)
	}
	return err
}

// mark adds a call before the closing brace of each function that a library may export, unless it returns void
// or ends in a return statement. The text starts with a line marker, and every line keeps its number.
func mark(text string) string {
	ends := functionEnds(text)
	if len(ends) == 0 {
		return text
	}
	// A preprocessor's first lines name the source and its folder, and must stay first.
	head, _, _ := strings.Cut(text[:ends[0].offset], ` "<built-in>"`+"\n")
	copied := 0
	if len(head) < ends[0].offset && strings.HasPrefix(text, "# ") {
		copied = strings.LastIndexByte(head, '\n') + 1
	}
	var marked strings.Builder
	marked.WriteString(text[:copied] + prologue)
	for _, end := range ends {
		fmt.Fprintf(&marked, `%s %s(__func__, %s ":%d", __builtin_return_address(0));`, text[copied:end.offset], Function, end.file, end.line)
		copied = end.offset
	}
	return marked.String() + text[copied:]
}

// maxHeader bounds the tokens that are kept of a declaration.
const maxHeader = 1024

// functionEnds returns none if the braces depend on #if.
func functionEnds(source string) (ends []position) {
	var (
		tokens   = scanner{source: source, position: position{file: `""`, line: 1}}
		header   []string // the declaration so far
		marks    bool     // this is the body of a function that needs a mark
		depth    int      // of braces, not counting the scopes
		scopes   int      // namespaces and extern "C" blocks
		branches []int    // the depth at each open #if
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
		switch {
		case token == "{" && depth == 0 && opensScope(header):
			scopes++
		case token == "{" && depth == 0:
			if !slices.Contains(header, "catch") { // a function-try-block's handler is part of the function
				marks = previous == ";" || needsMark(header) // old C declares parameters before the body
			}
			depth, returns = 1, false
		case token == "{":
			depth++
		case token == "}" && depth == 0:
			scopes--
		case token == "}":
			if depth--; depth == 0 && marks && !returns && !tokens.system {
				ends = append(ends, position{tokens.offset - 1, tokens.line, tokens.file})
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
	// unmarked are the words of a declaration that is no exported host function, or needs no mark.
	unmarked = strings.Fields("static template constexpr consteval operator __device__ __global__ main =")
	// suffixes may follow a function's parameters, and may have parentheses of their own.
	suffixes = strings.Fields("__attribute__ __declspec noexcept throw decltype alignas __align__ asm __asm__ try -")
)

// needsMark reports whether the tokens declare a function that is to be marked.
func needsMark(header []string) (needs bool) {
	parentheses := 0
	for i, token := range header {
		switch {
		case token == "naked" || token == "__naked__":
			return false
		case token == ")":
			if parentheses--; parentheses == 0 && i+1 < len(header) && !slices.Contains(suffixes, header[i+1]) {
				needs = false // these were no parameters, but part of a type
			}
		case token == "(":
			if parentheses++; parentheses == 1 && i > 0 && !slices.Contains(suffixes, header[i-1]) {
				needs = i == 1 || header[i-2] != "void" && header[i-2] != ":"
			}
		case parentheses == 0 && slices.Contains(unmarked, token):
			return false
		}
	}
	return needs && parentheses == 0
}
