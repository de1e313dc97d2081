// Package lazy compiles regular expressions on first use. Compiling them in package variables would slow
// the start of every plugin process.
package lazy

import (
	"regexp"
	"sync"
)

// Pattern returns a regular expression, which it compiles on its first call.
type Pattern func() *regexp.Regexp

// Regexp is regexp.MustCompile, delayed until the pattern is first used.
func Regexp(expression string) Pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
