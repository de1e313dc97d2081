// Package toolkittest serves tests that need a vendor's toolkit.
package toolkittest

import (
	"os"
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
