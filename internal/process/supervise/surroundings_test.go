package supervise

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"
	"unsafe"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/process/sandbox"
)

// startReaperUnder starts the reaper from a thread that restrict has changed.
func startReaperUnder(t *testing.T, restrict func() error) {
	t.Helper()
	Shutdown()
	t.Cleanup(Shutdown)
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // and the thread ends with its filter
		err := errors.Join(seccomp.SetNoNewPrivs(), restrict())
		if err == nil {
			var p *Process
			if p, err = Start(t.Context(), testSpec()); err == nil {
				err = p.Close()
			}
		}
		done <- err
	}()
	require.NoError(t, <-done)
}

// startReaperWithout stands for a container that forbids some system calls.
func startReaperWithout(t *testing.T, calls ...string) {
	t.Helper()
	startReaperUnder(t, func() error {
		return seccomp.LoadFilter(seccomp.Filter{Policy: seccomp.Policy{
			DefaultAction: seccomp.ActionAllow,
			Syscalls:      []seccomp.SyscallGroup{{Action: seccomp.ActionErrno, Names: calls}},
		}})
	})
}

func TestSandboxHoldsUnderAnotherListener(t *testing.T) {
	startReaperUnder(t, func() error {
		allow := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}}
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&allow)))
		if errno != 0 {
			return errno
		}
		t.Cleanup(func() { unix.Close(int(fd)) })
		return nil
	})
	file := newFile(t)
	project := newTree(t, "data", "sub/data", ".env", "sub/.ssh/key", "want", "tool")
	p := confined(t, sandbox.Policy{Read: []string{file}, Deny: []string{project + "/want"}}, in(project))
	p.assertReads(t, allowed, "data", "sub/data")
	p.assertReads(t, denied, ".env", "sub/.ssh/key", "want")
	assert.Equal(t, "tool\n<nil>", p.must(t, "shell ./tool"))
	assert.Equal(t, denied, p.must(t, "try_write "+file))
	assert.Equal(t, denied, p.must(t, "try_chmod "+file))
	assert.Contains(t, p.Protections(), sandbox.NoNetwork)
	assert.Equal(t, os.Geteuid() != 0, p.must(t, "name_thread") == allowed)
	assert.Empty(t, p.Hint())
}

// Yama's ptrace_scope 2 and 3 forbid these calls.
func TestTheListenerServesWhereItMayNotReadMemory(t *testing.T) {
	startReaperWithout(t, "ptrace", "process_vm_readv", "process_vm_writev")
	outside, own := newFile(t), newFile(t)
	project := newTree(t, "data", "sub/data", ".env", "want")
	p := confined(t, sandbox.Policy{Write: []string{filepath.Dir(own)}, Deny: []string{project + "/want"}}, in(project))
	for _, probe := range []string{"name_thread", "use_tmpfile", "try_times " + own, "try_chmod " + own} {
		assert.Equal(t, allowed, p.must(t, probe), probe)
	}
	p.assertReads(t, allowed, "data", "sub/data")
	assert.Empty(t, p.Hint())

	for probe, hint := range map[string]string{"try_read": "--allow-read", "try_write": "--allow-write", "try_chmod": "--allow-write"} {
		assert.Equal(t, denied, p.must(t, probe+" "+outside))
		assert.Contains(t, p.Hint(), hint+" "+outside)
	}
	assert.Contains(t, p.must(t, "shell chmod 600 "+own), "Permission denied", "a child's paths cannot be checked")
	assert.Contains(t, p.Hint(), "--no-sandbox")
	assert.Contains(t, p.must(t, "shell cat .env"), "Permission denied")
	p.assertReads(t, denied, ".env", "want")
}

func TestVerdictsHoldWithoutTracing(t *testing.T) {
	startReaperWithout(t, "ptrace")
	for _, want := range deaths {
		if want.request == "close_all 0" {
			continue // with its output closed too, only a tracer can tell this from exit(2)
		}
		fault := start(t).mustFault(t, want.request)
		assert.Equal(t, []any{want.kind, want.signal}, []any{fault.Kind, fault.Signal}, want.request)
		assert.Empty(t, fault.Frames)
		assert.NotContains(t, fault.Output, "goroutine", want.request)
	}
	assert.Equal(t, new(uint64(0x123450000)), start(t).mustFault(t, "read_wild").Address)

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := start(t).do(ctx, "suspend")
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestMissingLandlockIsReported(t *testing.T) {
	startReaperWithout(t, "landlock_create_ruleset")
	p := start(t)
	assert.NotContains(t, p.Protections(), sandbox.Landlock)
	assert.Contains(t, p.Protections(), sandbox.NoNetwork)

	_, err := Start(t.Context(), testSpec(func(spec *Spec) { spec.Sandbox.Require = true }))
	var unavailable *driver.UnavailableError
	require.ErrorAs(t, err, &unavailable)
	assert.Contains(t, unavailable.Reason, "landlock")
}

func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("every other test already runs as one")
	}
	const nobody = 65534
	folder := filepath.Dir(probes)
	self, err := os.Open("/proc/self/exe")
	require.NoError(t, err)
	defer self.Close()
	binary, err := os.OpenFile(filepath.Join(folder, "test"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	require.NoError(t, err)
	_, err = io.Copy(binary, self)
	require.NoError(t, err)
	require.NoError(t, binary.Close())

	tests := exec.Command(binary.Name(), "-test.run", "Deaths|Protection|Files|Network|Processes|Compilers|Named|Shutdown|Limit|Listener|Hidden|Opens|Deep")
	tests.Dir = folder
	tests.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	log, err := tests.CombinedOutput()
	assert.NoError(t, err, "%s", log)
}
