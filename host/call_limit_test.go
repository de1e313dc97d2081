package host_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
)

// underLimit runs the test again in a process with that soft limit, and reports whether this is that process.
func underLimit(t *testing.T, limit string) bool {
	if os.Getenv("TEST_UNDER_LIMIT") != "" {
		return true
	}
	again := exec.Command("bash", "-c", `ulimit -S `+limit+` || exit 77; exec "$0" -test.run "$1"`, os.Args[0], "^"+t.Name()+"$")
	again.Env = append(os.Environ(), "TEST_UNDER_LIMIT=1")
	log, err := again.CombinedOutput()
	if again.ProcessState.ExitCode() == 77 {
		t.Skip("the hard limit is lower than", limit)
	}
	require.NoError(t, err, "%s", log)
	return false
}

func TestALimitThatStopsTheDeviceIsNamedAndNoFault(t *testing.T) {
	if !underLimit(t, "-d unlimited") { // it is lowered below, once the source has been compiled
		return
	}
	config, call := host.Config{Backend: hip.CPU}, host.Call{Path: "testdata/sanitized.hip", Symbol: "main"}
	crashes := host.Call{Path: build(t, functions), Symbol: "crash"}
	requireStatus(t, report.Pass, host.RunCall(t.Context(), config, call))

	host.Shutdown() // so that the next plugin inherits the limit, which is less than the CPU device's stacks
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: 500 << 20, Max: unix.RLIM_INFINITY}))
	step := host.RunCall(t.Context(), config, call)
	assert.Contains(t, []report.Status{report.Unavailable, report.Error}, step.Status)
	assert.Contains(t, step.Message, "`ulimit -d` is 512000")
	requireStatus(t, report.Faulted, host.RunCall(t.Context(), config, crashes))
}

func TestAnUnlimitedStackIsLarge(t *testing.T) {
	if underLimit(t, "-s unlimited") {
		library := build(t, `int deep(int n) { volatile char room[1024] = {1}; return n ? deep(n - 1) + room[0] : 0; }
extern "C" int lazyLoad() { return deep(20000); }`)
		requireStatus(t, report.Pass, host.RunCall(t.Context(), host.Config{}, host.Call{Path: library}))
	}
}
