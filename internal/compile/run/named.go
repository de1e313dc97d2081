package run

import (
	"fmt"
	"strings"
)

var pathEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)

// Named makes a compiler speak of text as the file at path.
func Named(path, text string) string {
	return fmt.Sprintf("#line 1 \"%s\"\n%s\n", pathEscapes.Replace(path), strings.TrimPrefix(text, "\ufeff"))
}
