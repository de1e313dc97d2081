package host_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
)

func requireTrueResults(t *testing.T, path string, fromSource bool) {
	for _, c := range []struct {
		symbol, expect string
		status         report.Status
		message        string
	}{
		{"nothing", "", report.Error, "returns void, which cannot be judged: make it return an int, or use --returns void"},
		{"nothing", "any", report.Pass, "nothing returned"},
		{"voidByTypedef", "", report.Error, "returns void"},
		{"real", "", report.Error, "returns double"},
		{"pointer", "", report.Error, "returns a pointer"},
		{"record", "any", report.Error, "returns a struct"},
		{"wide", "", report.Fail, "returned 4294967296, want 0"},
		{"wide", "4294967296", report.Pass, "returned 4294967296"},
		{"largest", "18446744073709551615", report.Pass, "returned 18446744073709551615"},
		{"narrow", "-2", report.Pass, "returned -2"},
		{"byte", "255", report.Pass, "returned 255"},
		{"truth", "true", report.Pass, "returned true"},
		{"colour", "1", report.Pass, "returned 1"},
		{"everyCaseReturns", "", report.Pass, "returned 0"},
		{"usesNoResult", "", report.Pass, "returned 0"},
		{"main", "", report.Pass, "returned 0"},
		{"fallsOff", "", report.Error, "fallsOff reached its end without returning a value (results.c:37)"},
		{"fallsOff", "any", report.Pass, "fallsOff returned"},
	} {
		if c.symbol == "fallsOff" && !fromSource {
			continue
		}
		step := host.RunCall(t.Context(), host.Config{}, host.Call{Path: path, Symbol: c.symbol, Expect: c.expect})
		assert.Equal(t, c.status, step.Status, "%s: %s", c.symbol, step.Message)
		assert.Contains(t, step.Message, c.message)
		assert.True(t, c.expect != "any" || step.Returned == nil, c.symbol)
	}
}

func TestResultsAreReadByTheirDeclaredType(t *testing.T) {
	t.Run("source", func(t *testing.T) { requireTrueResults(t, "testdata/results.c", true) })
	for name, command := range map[string][]string{
		"gcc":     {"gcc", "-g", "-O2", "-flto"},
		"g++":     {"g++", "-gdwarf-4", "-xc++"},
		"clang++": {"clang++", "-g", "-xc++"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := exec.LookPath(name); err != nil {
				t.Skip(name, "is not installed")
			}
			t.Parallel()
			library := filepath.Join(t.TempDir(), "results.so")
			log, err := exec.Command(name, append(command[1:], "-shared", "-fPIC", "testdata/results.c", "-o", library)...).CombinedOutput()
			require.NoError(t, err, "%s", log)
			requireTrueResults(t, library, false)
		})
	}
}

func TestLineTablesAloneDoNotMakeAFunctionVoid(t *testing.T) {
	requireStatus(t, report.Pass, host.RunCall(t.Context(), host.Config{}, host.Call{Path: build(t, functions, "-g1")}))
}

func TestHIPSourceIsCheckedLikeC(t *testing.T) {
	source := filepath.Join(t.TempDir(), "a.hip")
	require.NoError(t, os.WriteFile(source, []byte(`__global__ void k() {}
extern "C" void nothing() { k<<<1, 1>>>(); }
extern "C" int lazyLoad() { if (getenv("UNSET")) return 0; printf("failed"); }`), 0o600))
	for symbol, message := range map[string]string{"nothing": "returns void", "lazyLoad": "without returning a value (a.hip:3)"} {
		step := host.RunCall(t.Context(), host.Config{}, host.Call{Path: source, Symbol: symbol})
		requireStatus(t, report.Error, step)
		assert.Contains(t, step.Message, message)
	}
}
