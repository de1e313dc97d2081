package sweep

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// redefined matches the warnings of GCC and clang, and that of nvcc and NVRTC.
var redefined = lazy.Regexp(`["'‘](\w+)["'’] (?:macro )?redefined|redefinition of macro "(\w+)"`)

// RefuseRedefined fails if a compiler's log shows that a swept macro got another value.
// The variants would all be the same code, and would be ranked as if they differed.
func RefuseRedefined(swept []string, log string) error {
	if len(swept) == 0 {
		return nil
	}
	for _, match := range redefined().FindAllStringSubmatch(log, -1) {
		if name := cmp.Or(match[1], match[2]); slices.Contains(swept, name) {
			return fmt.Errorf("%[1]s is swept, but a #define or a -D gives it another value: remove that, or put the #define within #ifndef %[1]s", name)
		}
	}
	return nil
}

// declared matches what looks like the declaration of a variable or a parameter.
var declared = lazy.Regexp(`\b(?:int|long|unsigned|float|double|typename|\w+_t)[\s*&]+(\w+)\s*[,;=)>]`)

// CompileHint explains the errors of a source that declares a swept name, as in "int N". It is empty if the log shows none.
func CompileHint(swept []string, log string) string {
	for _, match := range declared().FindAllStringSubmatch(log, -1) {
		if slices.Contains(swept, match[1]) {
			return match[1] + " is swept, so it is a macro, and the source cannot declare it: sweep another name"
		}
	}
	return ""
}
