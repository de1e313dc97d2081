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

func TestAVoidFunctionIsKnownInASourceWithoutTypes(t *testing.T) {
	source := filepath.Join(t.TempDir(), "a.c")
	require.NoError(t, os.WriteFile(source, []byte("void lazyLoad(void) {}"), 0o600))
	assert.Contains(t, host.RunCall(t.Context(), host.Config{}, host.Call{Path: source}).Message, "returns void")
}

func TestSeparateDebugFilesAreRead(t *testing.T) {
	const detach = ` && objcopy --only-keep-debug a.so a.debug && objcopy --strip-all --add-gnu-debuglink=a.debug a.so`
	for name, script := range map[string]string{
		"build ID": `cc -g -shared -fPIC a.c -o a.so -Wl,--build-id` + detach + ` && mkdir .debug && mv a.debug .debug`,
		"checksum": `cc -g -shared -fPIC a.c -o a.so -Wl,--build-id=none` + detach,
		"split":    `mkdir o && cc -gdwarf-5 -gsplit-dwarf -O1 -c -fPIC a.c -o o/a.o && cc -shared o/a.o -o a.so`,
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			call := host.Call{Path: filepath.Join(folder, "a.so")}
			makeLibrary := func(result string) {
				source := result + " lazyLoad(void) { return 1; }\nint crash(void) { return *(volatile int*)8; }"
				require.NoError(t, os.WriteFile(filepath.Join(folder, "a.c"), []byte(source), 0o600))
				command := exec.Command("sh", "-c", "rm -rf o .debug && "+script)
				command.Dir = folder
				log, err := command.CombinedOutput()
				require.NoError(t, err, "%s", log)
			}
			makeLibrary("double")
			assert.Contains(t, host.RunCall(t.Context(), host.Config{}, call).Message, "returns double")
			assert.Contains(t, host.RunCall(t.Context(), host.Config{}, host.Call{Path: call.Path, Symbol: "crash"}).Message, "crash (a.c:2)")

			makeLibrary("int")
			require.NoError(t, os.Rename(call.Path, call.Path+".1"))
			makeLibrary("double") // whose debug file is now that of another build
			requireStatus(t, report.Pass, host.RunCall(t.Context(), host.Config{}, host.Call{Path: call.Path + ".1"}))
		})
	}
}

func TestAMissingReturnIsFoundWhereverItIsWritten(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "cases.h"), []byte(`#include <stdio.h>
#define CASE(name, body) API int name(void) { if (getchar() > 0) return 0; body; }
API void nothing(void) {}
API int included(void) { if (getchar() > 0) return 0; }
API int recurses(void) { static int depth; if (!depth++) return INNER, 0; }`), 0o600))
	const cases = `#include "cases.h"
CASE(byMacro, puts("failed"))
#if 1
API int conditional(void) {
#else
API int conditional(int unused) {
#endif
}
CASE(correct, if (1) return 0)
static int helper(int x) { if (x) return 0; }
API int byHelper(void) { return helper(getchar() > 0); }
API int bySoundHelper(void) { return helper(getchar() < 0); }`
	for name, start := range map[string]string{
		"a.c":   "#define API\n#define INNER recurses()\n",
		"a.cc":  "#define API extern \"C\"\n#define INNER 0\n",
		"a.hip": "#define API extern \"C\"\n#define INNER []{ k<<<1, 1>>>(); }()\n__global__ void k() {}\n",
	} {
		source := filepath.Join(folder, name)
		require.NoError(t, os.WriteFile(source, []byte(start+"#line 1\n"+cases), 0o600))
		for symbol, message := range map[string]string{
			"nothing": "returns void", "included": "without returning a value (cases.h:4)",
			"byMacro": name + ":2)", "conditional": name + ":8)", "correct": "returned 0", "recurses": "returned 0",
			"byHelper": "helper reached its end without returning a value (" + name + ":10)", "bySoundHelper": "returned 0",
		} {
			step := host.RunCall(t.Context(), host.Config{}, host.Call{Path: source, Symbol: symbol})
			assert.Contains(t, step.Message, message, name)
			assert.Equal(t, message == "returned 0", step.Status == report.Pass, step.Message)
		}
	}
}
