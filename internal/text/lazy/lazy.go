// Package lazy puts off work that a package's variables would otherwise add to
// the start of every plugin process.
package lazy

import (
	"regexp"
	"sync"
)

// Pattern returns a regular expression, which it compiles on its first call.
type Pattern func() *regexp.Regexp

// Regexp is regexp.MustCompile, put off.
func Regexp(expression string) Pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
