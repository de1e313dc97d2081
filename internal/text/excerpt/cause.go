package excerpt

import (
	"strings"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// The linker does not call its errors so, and the line after them says only that it failed.
var errorLine = lazy.Regexp(`(?m)^.*\b(?:error:|undefined reference to|multiple definition of|ld: cannot find).*$`)

// FirstError returns the line of a compiler's log that says why it failed, or "".
func FirstError(log string) string { return strings.TrimSpace(errorLine().FindString(log)) }
