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

// End tells of a function that has fallen off its end.
type End struct {
	_ structs.HostLayout
	// Function and Place are C strings: its name, and its closing brace as FILE:LINE.
	Function, Place uintptr
	// Used is 0 unless every call in the library is known to use the result.
	Used uintptr
}

// prologue is a system header, so that the user's options find nothing to warn of.
const prologue = `# 1 "<hiploader>" 3
struct hiploader_hook { unsigned long caller; void (*report)(const char**, void*); void* context; };
__attribute__((weak, visibility("default"))) struct hiploader_hook ` + HookVariable + `;
__attribute__((weak, visibility("hidden"))) void ` + Function + `(const char* function, const char* place, void* caller, int used) {
  const char* end[3] = {function, place, used ? "" : 0};
  struct hiploader_hook* hook = &` + HookVariable + `;
  if ((unsigned long)caller - hook->caller < 32 || (used && hook->report)) hook->report(end, hook->context);
}
# 1 "<hiploader>"
`

// Compile calls compile with the text marked. It should be preprocessed, or else included files and
// macros hide functions. If that fails, the plain text is tried, so that any error is about the user's own.
// alone says that no other source can call its functions.
func Compile(text string, alone bool, compile func(text string) error) error {
	marked := mark(text, alone)
	err := compile(marked)
	if errors.As(err, new(*driver.CompileError)) && marked != text {
		return compile(text)
	}
	return err
}

// IsAlone reports whether a library is made of one source and nothing else.
func IsAlone(library driver.Library) bool {
	return len(library.Files) == 1 && len(library.LinkOptions) == 0
}

// mark adds a call before the closing brace of each function that a library may export or whose result it always uses,
// unless it returns void or ends in a return statement. The text starts with a line marker, and every line keeps its number.
func mark(text string, alone bool) string {
	ends, isPreprocessed := functionEnds(text), strings.HasPrefix(text, "# ")
	if isPreprocessed && len(ends) > 0 {
		tokens := allTokens(text)
		mentions := mentionsOf(ends, tokens)
		for i, end := range ends {
			ends[i].used = (alone || end.static) && alwaysUsed(tokens, end.function, mentions[end.name])
		}
	}
	ends = slices.DeleteFunc(ends, func(end functionEnd) bool { return end.static && !end.used })
	if len(ends) == 0 {
		return text
	}
	// A preprocessor's first lines name the source and its folder, and must stay first.
	head, _, _ := strings.Cut(text[:ends[0].offset], ` "<built-in>"`+"\n")
	copied := 0
	if len(head) < ends[0].offset && isPreprocessed {
		copied = strings.LastIndexByte(head, '\n') + 1
	}
	var marked strings.Builder
	marked.WriteString(text[:copied] + prologue)
	for _, end := range ends {
		used := map[bool]int{true: 1}[end.used]
		fmt.Fprintf(&marked, `%s %s(__func__, %s ":%d", __builtin_return_address(0), %d);`, text[copied:end.offset], Function, end.file, end.line, used)
		copied = end.offset
	}
	return marked.String() + text[copied:]
}
