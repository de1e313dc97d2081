package host_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
)

// twins is one source as a library and as a program.
type twins struct{ library, program string }

func buildTwins(t *testing.T, source string) twins {
	folder := t.TempDir()
	built := twins{filepath.Join(folder, "twin.so"), filepath.Join(folder, "twin")}
	object := filepath.Join(folder, "twin.o")
	for _, args := range [][]string{{"-g", "-fPIC", "-c", source, "-o", object}, {"-shared", object, "-o", built.library}, {object, "-o", built.program}} {
		log, err := exec.Command("cc", append(args, "-pthread")...).CombinedOutput()
		require.NoError(t, err, "%s", log)
	}
	return built
}

// compare requires that main ends in a plugin as it does in the program.
func (twins twins) compare(t *testing.T, args ...string) report.Step {
	// env makes every signal's action the default, whatever this test inherited.
	native := exec.Command("env", append([]string{"--default-signal", twins.program}, args...)...)
	native.Dir, native.SysProcAttr = filepath.Dir(twins.program), &syscall.SysProcAttr{Setsid: true}
	native.Env = []string{"TMPDIR=" + native.Dir}
	printed, _ := native.CombinedOutput()
	status := native.ProcessState.Sys().(syscall.WaitStatus)

	step := host.RunCall(t.Context(), host.Config{}, host.Call{Path: twins.library, Symbol: "main", Args: args})
	what := fmt.Sprintf("%v: natively %v, here %s", args, native.ProcessState, step.Message)
	if !status.Signaled() {
		assert.Nil(t, step.Fault, what)
		assert.Equal(t, new(int64(status.ExitStatus())), step.Returned, what)
		assert.Equal(t, string(printed), step.Output, what)
	} else if assert.NotNil(t, step.Fault, what) {
		assert.Equal(t, hip.Crash, step.Fault.Kind, what)
		assert.Contains(t, []string{unix.SignalName(status.Signal()), fmt.Sprintf("signal %d", status.Signal())}, step.Fault.Signal, what)
	}
	return step
}

func TestEverySignalActsAsInAProgram(t *testing.T) {
	twins := buildTwins(t, "testdata/signals.c")
	for _, sender := range []string{"raise", "kill", "thread"} {
		t.Run(sender, func(t *testing.T) {
			t.Parallel()
			var catchable []string
			for signal := 1; signal <= 64; signal++ {
				if signal == int(syscall.SIGSTOP) || signal == 32 || signal == 33 { // glibc keeps those two
					continue
				}
				twins.compare(t, sender, "default", strconv.Itoa(signal))
				if signal != int(syscall.SIGKILL) {
					catchable = append(catchable, strconv.Itoa(signal))
				}
			}
			for _, action := range []string{"handle", "ignore", "block"} {
				requireStatus(t, report.Pass, twins.compare(t, append([]string{sender, action}, catchable...)...))
			}
			twins.compare(t, sender, "unblock", "15")
		})
	}
}

func TestProgramsEndAsTheyDoNatively(t *testing.T) {
	twins := buildTwins(t, "testdata/endings.c")
	for ending, message := range map[string]string{
		"pipe":              "killed by SIGPIPE (broken pipe) in main (endings.c:",
		"file-size":         "killed by SIGXFSZ",
		"alarm":             "killed by SIGALRM",
		"pause":             "returned 0",
		"handlers":          "returned 3",
		"handlers-exit":     "returned 4",
		"abort-on-exit":     "aborted in stop (endings.c:",
		"exit-again":        "returned 5",
		"_exit":             "returned 0",
		"_Exit-in-signal":   "returned 7",
		"exit-in-signal":    "returned 7",
		"_exit-in-handler":  "returned 8",
		"_exit-in-child":    "returned 9",
		"quick_exit":        "returned 10",
		"child-crashes":     "returned 11",
		"last-thread":       "returned 0",
		"last-thread-exits": "returned 6",
		"last-thread-dies":  "aborted",
	} {
		assert.Contains(t, twins.compare(t, ending).Message, message)
	}

	step := host.RunCall(t.Context(), host.Config{}, host.Call{Path: twins.library, Symbol: "leaveThread", Expect: "any"})
	requireStatus(t, report.Faulted, step)
	assert.Contains(t, step.Message, "pthread_exit")
}

func TestAnImmediateExitHidesNoFaultOfTheDevice(t *testing.T) {
	source := filepath.Join(t.TempDir(), "a.hip")
	require.NoError(t, os.WriteFile(source, []byte(`#include <unistd.h>
__global__ void k(int* out) { *out = 1; }
int main(int argc, char** argv) {
  int* out = nullptr;
  if (argc > 1) hipMalloc(&out, 4);
  k<<<1, 1>>>(out);
  _exit(0);
}`), 0o600))
	requireStatus(t, report.Faulted, host.RunCall(t.Context(), host.Config{}, host.Call{Path: source, Symbol: "main"}))
	requireStatus(t, report.Pass, host.RunCall(t.Context(), host.Config{}, host.Call{Path: source, Symbol: "main", Args: []string{"valid"}}))
}

func TestAFloodIsBufferedAndLosesNothing(t *testing.T) {
	library := build(t, `#include <stdio_ext.h>
#include <sys/wait.h>
extern "C" int order() { putchar('a'); fputs("b", stderr); printf("c%d", 1); write(1, "d", 1); puts("e"); return 0; }
extern "C" int flood() {
  for (int i = 0; i < 20000000 && __fpending(stdout) < 100; i++) putchar_unlocked('x');
  if (!__fpending(stdout)) return 1;
  printf("the end");
  if (getenv("CRASH")) abort();
  return 0;
}
extern "C" int childFloods() { int status; if (!fork()) exit(flood()); return wait(&status), status; }`)
	child := host.RunCall(t.Context(), host.Config{}, host.Call{Path: library, Symbol: "childFloods"})
	requireStatus(t, report.Pass, child)
	assert.True(t, strings.HasSuffix(child.Output, "xxthe end"))

	assert.Equal(t, "abc1de\n", host.RunCall(t.Context(), host.Config{}, host.Call{Path: library, Symbol: "order"}).Output)
	for status, env := range map[report.Status][]string{report.Pass: nil, report.Faulted: {"CRASH=1"}} {
		step := host.RunCall(t.Context(), host.Config{Env: env}, host.Call{Path: library, Symbol: "flood"})
		assert.Equal(t, status, step.Status, step.Message)
		assert.True(t, strings.HasSuffix(step.Output, "xxthe end"))
	}
}
