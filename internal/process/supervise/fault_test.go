package supervise

import (
	"context"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
)

func functions(fault *driver.Fault) (names []string) {
	for _, frame := range fault.Frames {
		names = append(names, frame.Function)
	}
	return names
}

var deaths = []struct {
	request string
	kind    driver.FaultKind
	signal  string
	message string // a regular expression
	through string // a function on the stack
}{
	{"write_null", driver.Crash, "SIGSEGV", `^null pointer (write|access) in .*store<int>.* \(probes.cc:\d+\)$`, "shapes::fill(int*)"},
	{"read_wild", driver.Crash, "SIGSEGV", `^invalid (read|access) at 0x123450000 in read_wild `, "read_wild"},
	{"call_null", driver.Crash, "SIGSEGV", `^null pointer call in call_null `, "call_null"},
	{"overflow", driver.Crash, "SIGSEGV", `^stack overflow in recurse\(int\) `, "recurse(int)"},
	{"thread_null", driver.Crash, "SIGSEGV", `^null pointer (write|access) in `, "shapes::fill(int*)"},
	{"crash_twice", driver.Crash, "SIGSEGV", `^null pointer (write|access) in `, "shapes::fill(int*)"},
	{"thread_overflow", driver.Crash, "SIGSEGV", `^stack overflow in recurse\(int\) `, "recurse(int)"},
	{"thread_abort", driver.Crash, "SIGABRT", `^aborted in .*probes.cc`, "abort"},
	{"fail_assert", driver.Crash, "SIGABRT", "^failed assertion `text == nullptr` in fail_assert ", "fail_assert"},
	{"abort_in_handler", driver.Crash, "SIGABRT", `^aborted`, "shapes::fill(int*)"},
	{"terminate", driver.Crash, "SIGTERM", `^killed by SIGTERM$`, ""},
	{"quit 0", driver.Exit, "", `^exited with status 0 in quit \(probes.cc:\d+\)$`, "exit"},
	{"quit 2", driver.Exit, "", `^exited with status 2 in quit `, "exit"},
	{"close_all 3", driver.Protocol, "", `^closed file descriptors`, ""},
	{"close_all 0", driver.Protocol, "", `^closed file descriptors`, ""},
}

func TestDeathsAreExplained(t *testing.T) {
	for _, want := range deaths {
		t.Run(want.request, func(t *testing.T) {
			fault := start(t).mustFault(t, want.request)
			assert.Equal(t, want.kind, fault.Kind)
			assert.Equal(t, want.signal, fault.Signal)
			assert.Regexp(t, want.message, fault.Message)
			assert.NotContains(t, fault.Output, "goroutine")
			if want.through != "" {
				assert.Contains(t, functions(fault), want.through)
			}
		})
	}
}

func TestCrashGivesAddressLineAndOutput(t *testing.T) {
	p := start(t)
	fault := p.mustFault(t, "write_null")
	source, err := os.ReadFile("testdata/probes.cc")
	require.NoError(t, err)
	line := 1 + slices.IndexFunc(strings.Split(string(source), "\n"), func(text string) bool {
		return strings.Contains(text, "void fill(")
	})

	require.Len(t, fault.Frames, 3)
	assert.Equal(t, []int{line - 1, line}, []int{fault.Frames[0].Line, fault.Frames[1].Line})
	assert.Equal(t, "libprobes.so", fault.Frames[2].Module)
	assert.Equal(t, new(uint64(0)), fault.Address)
	if runtime.GOARCH == "amd64" {
		assert.Contains(t, fault.Message, "write")
	}
	assert.Equal(t, "about to", fault.Output)
	assert.Equal(t, "about to", p.Output())
	assert.Empty(t, p.Output())
}

func TestOutputLeftInALibrarysOwnBufferIsRecovered(t *testing.T) {
	assert.Equal(t, "unflushed", start(t).mustFault(t, "buffer_and_abort unflushed").Output)
}

func TestHandledSignalIsNoFault(t *testing.T) {
	p := start(t)
	assert.Equal(t, "0", p.must(t, "survive_signal"))
	assert.Equal(t, driver.Exit, p.mustFault(t, "quit 2").Kind)
}

func TestCrashOfAForkedChildIsNoFault(t *testing.T) {
	p := start(t)
	assert.Equal(t, "0", p.must(t, "crash_in_child"))
	assert.Equal(t, "after", p.Output())
}

func TestGoPanicKeepsItsTrace(t *testing.T) {
	fault := start(t).mustFault(t, "panic out of ideas")
	assert.Equal(t, driver.Crash, fault.Kind)
	assert.Equal(t, "Go panic: out of ideas", fault.Message)
	assert.Contains(t, fault.Output, "plugin_test.go")
}

func TestUndefinedSymbolIsToldFromAnExit(t *testing.T) {
	message, ok := UndefinedSymbol(start(t).mustFault(t, "undefined"))
	assert.True(t, ok)
	assert.Contains(t, message, "undefined symbol: defined_nowhere")

	_, ok = UndefinedSymbol(start(t).mustFault(t, "quit 127"))
	assert.False(t, ok)
}

func TestHangsGiveTheirFrames(t *testing.T) {
	for _, probe := range []string{"spin", "wait_for_ever", "suspend"} {
		t.Run(probe, func(t *testing.T) {
			p := start(t)
			p.must(t, "say loaded")
			ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
			defer cancel()
			_, err := p.do(ctx, probe)
			require.ErrorIs(t, err, context.DeadlineExceeded)
			fault := p.Fault()
			assert.Equal(t, driver.Timeout, fault.Kind)
			assert.Contains(t, fault.Message, "in "+probe+" (probes.cc:")
			assert.Equal(t, probe == "suspend", strings.Contains(fault.Message, "stopped by a signal"))
		})
	}
}

func TestDeepHangKeepsItsInnermostFrames(t *testing.T) {
	p := start(t)
	p.must(t, "say loaded")
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err := p.do(ctx, "wait_deep")
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.Contains(t, functions(p.Fault()), "__descend(int)")
}

func TestStopWithADeviceFaultEndsAtOnce(t *testing.T) {
	p := start(t)
	p.must(t, "say before")
	p.Stop(&driver.Fault{Kind: driver.DeviceError, Message: "illegal address"})
	select {
	case <-p.Done():
	default:
		t.Fatal("Stop left the fault open")
	}
	assert.Equal(t, &driver.Fault{Kind: driver.DeviceError, Message: "illegal address", Output: "before"}, p.Fault())
}

func TestMemoryLimitCoversTheTree(t *testing.T) {
	for _, probe := range []string{"grow", "grow_shared", "grow_in_daemon"} {
		t.Run(probe, func(t *testing.T) {
			fault := start(t, func(spec *Spec) { spec.MemoryLimit = 128 << 20 }).mustFault(t, probe)
			assert.Equal(t, driver.MemoryExhausted, fault.Kind)
			assert.Contains(t, fault.Message, "used more than 128 MiB of memory (raise the limit with --memory), in ")
		})
	}
}

func TestMemorySharedWithTheHostIsNotCounted(t *testing.T) {
	fd, err := unix.MemfdCreate("shared", unix.MFD_CLOEXEC)
	require.NoError(t, err)
	memory := os.NewFile(uintptr(fd), "shared")
	defer memory.Close()
	require.NoError(t, memory.Truncate(1<<40))

	p := start(t, func(spec *Spec) { spec.MemoryLimit, spec.Files = 128<<20, []*os.File{memory} })
	assert.Equal(t, "0", p.must(t, "touch_host_memory"))
	assert.NotContains(t, p.must(t, "shell ls -l /proc/self/fd"), "memfd", "children must not inherit it")
}

func BenchmarkStartCallClose(b *testing.B) {
	for name, off := range map[string]bool{"confined": false, "unconfined": true} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				p := start(b, func(spec *Spec) { spec.Sandbox.Off = off })
				p.must(b, "say hello")
				require.NoError(b, p.Close())
			}
		})
	}
}

// BenchmarkStop times a kill up to its verdict, with and without the stack.
func BenchmarkStop(b *testing.B) {
	for _, kind := range []driver.FaultKind{driver.DeviceError, driver.Timeout} {
		b.Run(string(kind), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				p := start(b)
				p.must(b, "say loaded")
				go p.do(b.Context(), "wait_for_ever") //nolint:errcheck // it ends in the fault
				time.Sleep(5 * time.Millisecond)
				b.StartTimer()
				p.Stop(&driver.Fault{Kind: kind})
				require.Equal(b, kind, p.Fault().Kind)
				require.NoError(b, p.Close())
			}
		})
	}
}
