package host_test

import (
	"context"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
)

const functions = `
extern "C" {
int lazyLoad() { printf("no line end"); return 7; }
int zero() { return 0; }
int minus() { return -3; }
int falseWithNoise() { return 0x100; }
int leave() { exit(0); }
int crash() { return *(volatile int*)0; }
int hang() { return sleep(20); }
int variable = 1;
}
int mangled() { return 0; }
int main(int argc, char** argv, char** envp) {
  for (char** arg = argv; *arg; arg++) printf("[%s]", *arg);
  if (envp != environ) return 100;
  if (argc > 1 && argv[1][0] == 'e') exit(atoi(argv[2]));
  if (argc > 1 && argv[1][0] == '_') _exit(0);
  return argc - 1;
}`

func TestCallVerdicts(t *testing.T) {
	library := build(t, functions)
	for name, c := range map[string]struct {
		call    host.Call
		status  report.Status
		phase   report.Phase
		message string
	}{
		"default symbol":     {host.Call{}, report.Pass, "", "lazyLoad returned 7"},
		"other symbol":       {host.Call{Symbol: "zero"}, report.Pass, "", "zero returned 0"},
		"wrong value":        {host.Call{Symbol: "minus"}, report.Fail, report.Call, "returned -3, want 0"},
		"expected value":     {host.Call{Symbol: "minus", Expect: "-3"}, report.Pass, "", "-3"},
		"expect overrides":   {host.Call{Expect: "1"}, report.Fail, report.Call, "returned 7, want 1"},
		"any":                {host.Call{Symbol: "minus", Expect: "any"}, report.Pass, "", "-3"},
		"void":               {host.Call{Symbol: "minus", Returns: "void"}, report.Pass, "", "minus returned"},
		"bool is one byte":   {host.Call{Symbol: "falseWithNoise", Returns: "bool", Expect: "true"}, report.Fail, report.Call, "returned false, want true"},
		"exit is no return":  {host.Call{Symbol: "leave", Expect: "any"}, report.Faulted, report.Call, "exit"},
		"crash":              {host.Call{Symbol: "crash"}, report.Faulted, report.Call, "null"},
		"main":               {host.Call{Symbol: "main"}, report.Pass, "", "main returned 0"},
		"main exits":         {host.Call{Symbol: "main", Args: []string{"exit", "0"}}, report.Pass, "", "main returned 0"},
		"main exits with 2":  {host.Call{Symbol: "main", Args: []string{"exit", "2"}}, report.Fail, report.Call, "returned 2"},
		"main calls _exit":   {host.Call{Symbol: "main", Args: []string{"_exit"}}, report.Pass, "", "main returned 0"},
		"missing symbol":     {host.Call{Symbol: "absent"}, report.Error, report.Dlsym, "undefined symbol: absent; it exports crash,"},
		"dependency's":       {host.Call{Symbol: "getpid", Expect: "any"}, report.Error, report.Dlsym, "libc.so.6"},
		"variable":           {host.Call{Symbol: "variable"}, report.Error, report.Dlsym, "not a function"},
		"not extern C":       {host.Call{Symbol: "mangled"}, report.Pass, "", "mangled returned 0"},
		"bad expect":         {host.Call{Expect: "18446744073709551616"}, report.Error, report.Start, "64 bits"},
		"long, type unknown": {host.Call{Expect: "4294967303"}, report.Error, report.Call, "-g"},
		"expect of void":     {host.Call{Expect: "0", Returns: "void"}, report.Error, report.Start, "void"},
		"arguments, no main": {host.Call{Args: []string{"x"}}, report.Error, report.Start, "main"},
	} {
		t.Run(name, func(t *testing.T) {
			c.call.Path = library
			step := host.RunCall(t.Context(), host.Config{}, c.call)
			requireStatus(t, c.status, step)
			assert.Equal(t, c.phase, step.Phase)
			assert.Contains(t, step.Message, c.message)
		})
	}
}

func TestCallNeedsNoDeviceAndReportsAll(t *testing.T) {
	t.Chdir(filepath.Dir(build(t, functions)))
	step := host.RunCall(t.Context(), host.Config{Backend: hip.AMD}, host.Call{Path: "libtest.so"})
	requireStatus(t, report.Pass, step)
	assert.Equal(t, "no line end", step.Output)
	assert.Equal(t, "passes by returning a positive number", step.Rule)
	assert.Equal(t, new(int64(7)), step.Returned)
	assert.Equal(t, new(true), step.Unloaded)
	assert.Nil(t, step.Device)
	assert.NotContains(t, []int{0, os.Getpid()}, step.PID)
}

func TestMainGetsItsArguments(t *testing.T) {
	library := build(t, functions)
	step := host.RunCall(t.Context(), host.Config{}, host.Call{Path: library, Symbol: "main", Args: []string{"a b", "", "é"}, Expect: "3"})
	requireStatus(t, report.Pass, step)
	assert.Equal(t, "["+library+"][a b][][é]", step.Output)
}

func TestCallTimesOutAndCanBeCancelled(t *testing.T) {
	call := host.Call{Path: build(t, functions), Symbol: "hang"}
	step := host.RunCall(t.Context(), host.Config{Timeout: 300 * time.Millisecond}, call)
	requireStatus(t, report.Faulted, step)
	assert.Equal(t, hip.Timeout, step.Fault.Kind)

	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(100*time.Millisecond, cancel)
	assert.Contains(t, host.RunCall(ctx, host.Config{}, call).Message, context.Canceled.Error())
}

func TestBadFilesAreErrors(t *testing.T) {
	good, err := os.ReadFile(build(t, functions))
	require.NoError(t, err)
	folder := t.TempDir()
	write := func(name string, content []byte) string {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), content, 0o644))
		return filepath.Join(folder, name)
	}
	foreign := append([]byte{}, good...)
	binary.LittleEndian.PutUint16(foreign[18:], uint16(elf.EM_RISCV))
	pipe := filepath.Join(folder, "pipe.so")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	dependency := buildAs(t, filepath.Join(t.TempDir(), "libgone.so"), `extern "C" int gone() { return 1; }`)
	const callsGone = `extern "C" int gone(); extern "C" int lazyLoad() { return gone(); }`

	for path, message := range map[string]string{
		filepath.Join(folder, "absent.so"):   "No such file",
		write("empty.so", nil):               "too short",
		write("text.so", good[100:]):         "invalid ELF header",
		write("half.so", good[:len(good)/2]): "truncated",
		write("most.so", good[:len(good)-1]): "truncated",
		write("header.so", good[:70]):        "truncated",
		write("foreign.so", foreign):         "riscv",
		pipe:                                 "not a regular file",
		build(t, callsGone):                  "undefined symbol: gone",
		build(t, callsGone, "-L"+filepath.Dir(dependency), "-lgone"): "libgone.so",
	} {
		step := host.RunCall(t.Context(), host.Config{}, host.Call{Path: path})
		requireStatus(t, report.Error, step)
		assert.Equal(t, report.Dlopen, step.Phase, path)
		assert.Contains(t, step.Message, message)
	}

	linked := build(t, callsGone, "-L"+filepath.Dir(dependency), "-lgone", "-Wl,-rpath,"+filepath.Dir(dependency))
	requireStatus(t, report.Pass, host.RunCall(t.Context(), host.Config{}, host.Call{Path: linked}))
}

func TestDestructorsRunOnceBeforeTheVerdict(t *testing.T) {
	const source = `
struct Noisy { const char* name; ~Noisy() { printf("%s ", name); } };
static Noisy global{"global"};
static thread_local Noisy local{"local"};
__attribute__((destructor)) static void last() { printf("last "); if (getenv("CRASH")) abort(); }
int main(int argc, char**) { if (local.name && argc > 1) exit(0); }`
	closes, stays := build(t, source), build(t, source, "-Wl,-z,nodelete")
	for name, c := range map[string]struct {
		call     host.Call
		unloaded *bool
	}{
		"unloaded":     {host.Call{Path: closes}, new(true)},
		"stays mapped": {host.Call{Path: stays}, nil},
		"exit":         {host.Call{Path: closes, Args: []string{"exit"}}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			c.call.Symbol = "main"
			step := host.RunCall(t.Context(), host.Config{}, c.call)
			requireStatus(t, report.Pass, step)
			assert.Equal(t, c.unloaded, step.Unloaded)
			assert.ElementsMatch(t, []string{"local", "global", "last"}, strings.Fields(step.Output))

			step = host.RunCall(t.Context(), host.Config{Env: []string{"CRASH=1"}}, c.call)
			requireStatus(t, report.Faulted, step)
			assert.Equal(t, report.Dlclose, step.Phase)
			assert.Equal(t, new(int64(0)), step.Returned)
		})
	}
}

func TestAThreadThatOutlivesItsLibraryAlwaysGetsOneVerdict(t *testing.T) {
	library := build(t, `#include <pthread.h>
#include <signal.h>
#include <time.h>
static volatile bool started, stop;
static pthread_t thread;
static void* spin(void*) { for (time_t end = time(0) + 5; time(0) < end && !stop;) started = true; return 0; }
static void* nap(void*) { sigset_t all; sigfillset(&all); pthread_sigmask(SIG_BLOCK, &all, 0); started = true; sleep(5); stop = true; return 0; }
static int start(void* (*work)(void*)) { pthread_create(&thread, 0, work, 0); for (int i = 0; i < 5000 && !started; i++) usleep(1000); return 0; }
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static void* poll(void*) { timespec end{time(0) + 5}; pthread_mutex_lock(&lock); started = true; stop = pthread_cond_timedwait(&never, &lock, &end); return 0; }
extern "C" int polls() { return start(poll); }
static bool join;
__attribute__((destructor)) static void end() { if (join) { stop = true; pthread_join(thread, 0); } }
extern "C" int spins() { return start(spin); }
extern "C" int sleeps() { return start(nap); }
extern "C" int joinsLate() { join = true; return start(spin); }
int main() { return start(spin); }`)
	for range 5 {
		for _, symbol := range []string{"spins", "sleeps", "polls"} {
			step := host.RunCall(t.Context(), host.Config{}, host.Call{Path: library, Symbol: symbol})
			requireStatus(t, report.Faulted, step)
			assert.Equal(t, report.Dlclose, step.Phase)
			assert.Contains(t, step.Hint, "thread")
		}
		for _, symbol := range []string{"joinsLate", "main"} {
			requireStatus(t, report.Pass, host.RunCall(t.Context(), host.Config{}, host.Call{Path: library, Symbol: symbol}))
		}
	}
}

func TestAForkedChildDoesNotGiveTheVerdict(t *testing.T) {
	for _, ending := range []string{"exit(5)", "return 5"} {
		library := build(t, `#include <sys/wait.h>
int main() {
  for (int i = 0, status; i < 200; i++) {
    if (fork() == 0) { alarm(10); `+ending+`; }
    if (wait(&status) < 0 || WEXITSTATUS(status) != 5) return 1;
  }
  return 15;
}`)
		requireStatus(t, report.Pass, host.RunCall(t.Context(), host.Config{}, host.Call{Path: library, Symbol: "main", Expect: "15"}))
	}
}

func TestGarbageInSharedMemoryIsAFault(t *testing.T) {
	library := build(t, `#include <string.h>
extern "C" int descriptor() { return pwrite(3, "garbage", 7, 0) != 7; }
extern "C" int mappings() {
  FILE* maps = fopen("/proc/self/maps", "r");
  char line[512], *from, *to;
  while (fgets(line, sizeof line, maps))
    if (strstr(line, "rw-s") && sscanf(line, "%p-%p", &from, &to) == 2) memset(from, 0xA5, 4096);
  return 0;
}`)
	for _, symbol := range []string{"descriptor", "mappings"} {
		step := host.RunCall(t.Context(), host.Config{}, host.Call{Path: library, Symbol: symbol})
		requireStatus(t, report.Faulted, step)
		assert.Equal(t, hip.Protocol, step.Fault.Kind)
		assert.Equal(t, report.Call, step.Phase)
	}
}

func BenchmarkCall(b *testing.B) {
	call := host.Call{Path: build(b, functions)}
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			requireStatus(b, report.Pass, host.RunCall(b.Context(), host.Config{}, call))
		}
	})
}
