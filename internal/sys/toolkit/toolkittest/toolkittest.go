// Package toolkittest serves tests that need a toolkit or a program that may be absent.
package toolkittest

import (
	"os"
	"os/exec"
	"testing"
)

// Need skips the test if err says that something is absent. CI installs
// everything, so there the test fails.
func Need(t testing.TB, err error) {
	t.Helper()
	switch {
	case err == nil:
	case os.Getenv("CI") == "true":
		t.Fatal(err)
	default:
		t.Skip(err)
	}
}

// NeedPrograms is [Need] for programs on PATH.
func NeedPrograms(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		_, err := exec.LookPath(program)
		Need(t, err)
	}
}

// EachCompiler runs a subtest with CXX set to each C++ compiler that is supported.
func EachCompiler(t *testing.T, test func(t *testing.T)) {
	for _, compiler := range []string{"g++", "clang++"} {
		t.Run(compiler, func(t *testing.T) {
			NeedPrograms(t, compiler)
			t.Setenv("CXX", compiler)
			test(t)
		})
	}
}
