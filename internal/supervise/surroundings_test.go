package supervise

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sandbox"
)

// startReaperWithout starts the reaper as a container would that forbids some system calls.
func startReaperWithout(t *testing.T, calls ...string) {
	t.Helper()
	Shutdown()
	t.Cleanup(Shutdown)
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // and the thread ends with its filter
		err := seccomp.LoadFilter(seccomp.Filter{NoNewPrivs: true, Policy: seccomp.Policy{
			DefaultAction: seccomp.ActionAllow,
			Syscalls:      []seccomp.SyscallGroup{{Action: seccomp.ActionErrno, Names: calls}},
		}})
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

	tests := exec.Command(binary.Name(), "-test.run", "Deaths|Protection|Files|Network|Processes|Compilers|Named|Shutdown|Limit")
	tests.Dir = folder
	tests.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	log, err := tests.CombinedOutput()
	assert.NoError(t, err, "%s", log)
}
