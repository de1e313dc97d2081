package framework

import (
	"slices"
	"strings"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// Lists reports whether a command line asks a framework for a list, and not to run tests.
func Lists(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		return slices.Contains([]string{"--gtest_list_tests", "--list-tests", "--list-test-names-only", "--list-reporters"}, arg)
	})
}

var (
	gtestOutput = lazy.Regexp(`(?s)^--gtest_output=(?:xml|json):(.+)$`)
	catchOutput = lazy.Regexp(`(?s)^(?:--reporter=)?\w+(?:::.*?)??::out=([^%-].*?)(?:::.*)?$`)
)

// Outputs returns the files that a command line tells a framework to write. A folder ends in a slash.
// Any program might have a flag --out, so it counts only where the rest shows that it is Catch2's.
func Outputs(args []string) (paths []string) {
	for i, arg := range args {
		for _, pattern := range []lazy.Pattern{gtestOutput, catchOutput} {
			if match := pattern().FindStringSubmatch(arg); match != nil {
				paths = append(paths, match[1])
			}
		}
		if arg == "--out" && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") && (Lists(args) || slices.Contains(args, "--reporter")) {
			paths = append(paths, args[i+1])
		}
	}
	return paths
}
