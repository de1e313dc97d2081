package host_test

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
)

func TestSystemCallsActAsInAProgram(t *testing.T) {
	twins := buildTwins(t, "testdata/syscalls.c")
	for _, calls := range []string{"opens", "fifos", "waits"} {
		t.Run(calls, func(t *testing.T) {
			if calls == "waits" && runtime.GOARCH != "amd64" {
				t.Skip("the tracer restarts calls only on x86-64")
			}
			requireStatus(t, report.Pass, twins.compare(t, calls))
			requireStatus(t, report.Pass, twins.compare(t, calls, "in-a-child"))
		})
	}

	t.Run("leak check", func(t *testing.T) {
		program := filepath.Join(filepath.Dir(twins.library), "sanitized")
		compiler := exec.Command("cc", "-fsanitize=address", "-pthread", "-x", "c", "-", "-o", program)
		compiler.Stdin = strings.NewReader(`#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
static void* hold(void* memory) { void* volatile held = memory; sleep(20); return held; }
int main(int count, char** words) {
  pthread_t thread;
  pthread_create(&thread, 0, hold, malloc(8));
  for (int i = 0; i < 9 * (count - 1); i++) words[0] = malloc(8);
}`)
		log, err := compiler.CombinedOutput()
		require.NoError(t, err, "%s", log)
		requireStatus(t, report.Pass, twins.compare(t, "system", program))
		step := host.RunCall(t.Context(), host.Config{}, host.Call{Path: twins.library, Symbol: "main", Args: []string{"system", program + " leak"}})
		assert.NotEqual(t, report.Pass, step.Status)
		assert.Contains(t, step.Output, "detected memory leaks")
	})
}
