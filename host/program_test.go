package host_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
)

func TestCallWithData(t *testing.T) {
	t.Parallel()
	library := build(t, `namespace ns { void add(const short* in, double* out, float by, long n) { while (n--) out[n] = in[n] + by; } }`)
	for want, status := range map[string]report.Status{"-1.5": report.Pass, "1": report.Fail} {
		call := host.Call{Path: library, Symbol: "ns::add", Args: []string{"i16:300,fill=-2,host", "f64:300,host,want=" + want, "0.5", "300"}}
		step := host.RunCall(t.Context(), host.Config{}, call)
		require.Equal(t, status, step.Status, step.Message)
		require.Equal(t, 300, *step.Compared)
	}
}

func TestProgramEndsWithItsContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	steps := host.RunProgram(ctx, host.Config{Runs: 1000}, host.Program{Path: "sleep", Args: []string{"20"}})
	require.Len(t, steps, 1)
	require.ErrorIs(t, steps[0].Err, context.DeadlineExceeded)
	require.Equal(t, 0, *steps[0].Passed)
}

func TestProgramGivesAStepForEachTest(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/usr/include/gtest"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("GoogleTest is not installed")
	}
	program := filepath.Join(t.TempDir(), "tests")
	require.NoError(t, os.WriteFile(program+".cc", []byte("#include <gtest/gtest.h>\nTEST(A, Aborts) { abort(); }\nTEST(A, Passes) {}\n"), 0o600))
	log, err := exec.CommandContext(t.Context(), "g++", program+".cc", "-o", program, "-lgtest_main", "-lgtest").CombinedOutput()
	require.NoError(t, err, "%s", log)
	got := map[string]report.Status{}
	for _, step := range host.RunProgram(t.Context(), host.Config{Backend: hip.CPU}, host.Program{Path: program, EachTest: true}) {
		got[step.Name] = step.Status
	}
	require.Equal(t, map[string]report.Status{"A.Aborts": report.Faulted, "A.Passes": report.Pass}, got)
}
