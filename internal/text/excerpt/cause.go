package excerpt

import (
	"strings"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// The linker's messages do not say "error:", and the line after them says only that linking failed.
var errorLine = lazy.Regexp(`(?m)^.*\b(?:error:|undefined reference to|multiple definition of|ld: cannot find).*$`)

// FirstError returns the line of a compiler's log that says why it failed, or "".
func FirstError(log string) string { return strings.TrimSpace(errorLine().FindString(log)) }
