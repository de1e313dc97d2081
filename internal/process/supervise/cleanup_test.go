package supervise

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/process/sandbox"
	"github.com/hiploader/hiploader/internal/sys/procfs"
)

const (
	patience = 10 * time.Second
	tick     = 10 * time.Millisecond
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// running is false for a zombie, which is for init to collect.
func running(pid int) bool {
	status := procfs.ReadTable(fmt.Sprintf("/proc/%d/status", pid))
	return status.Number("Pid") == int64(pid) && !strings.Contains(string(status), "zombie")
}

func reaperOf(t *testing.T, p *Process) int {
	t.Helper()
	parent, alive := procfs.Parent(p.Pid())
	require.True(t, alive)
	return parent
}

func leaveDaemon(t *testing.T, p *Process) int {
	t.Helper()
	p.must(t, "leave_daemon")
	daemon, err := strconv.Atoi(strings.TrimSpace(p.Output()))
	require.NoError(t, err)
	return daemon
}

func TestShutdownLeavesNothing(t *testing.T) {
	p := start(t)
	pids := []int{p.Pid(), leaveDaemon(t, p), reaperOf(t, p)}
	assert.Equal(t, "<nil>", p.must(t, "shell mkdir -p ~/a/b && touch ~/a/b/c && chmod 0 ~/a/b ~/a"))
	Shutdown()
	for _, pid := range pids {
		assert.False(t, running(pid))
	}
	assert.NoDirExists(t, p.child.Scratch)
}

func TestOnePluginsEndSparesAnothersChildren(t *testing.T) {
	first, second := start(t), start(t)
	doomed, spared := leaveDaemon(t, first), leaveDaemon(t, second)
	require.NoError(t, first.Close())
	<-first.gone
	assert.False(t, running(doomed))
	assert.True(t, running(spared))
}

func TestKilledHostLeavesNothing(t *testing.T) {
	for _, signal := range []unix.Signal{unix.SIGKILL, unix.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			temporary := t.TempDir()
			host := exec.Command("/proc/self/exe")
			host.Env = append(os.Environ(), handshake.MagicCookieKey+"=host", "TMPDIR="+temporary)
			host.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			names, err := host.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, host.Start())
			var plugin, daemon int
			_, err = fmt.Fscan(names, &plugin, &daemon)
			require.NoError(t, err)
			reaper, _ := procfs.Parent(plugin)

			require.NoError(t, unix.Kill(-host.Process.Pid, signal))
			require.Error(t, host.Wait())
			assert.Eventually(t, func() bool { return !running(plugin) && !running(daemon) && !running(reaper) }, patience, tick)
			left, err := os.ReadDir(temporary)
			require.NoError(t, err)
			assert.Empty(t, left)
		})
	}
}

func TestKilledReaperIsAnErrorAndLeavesNothing(t *testing.T) {
	p, unconfined := start(t), confined(t, sandbox.Policy{Off: true})
	pids := []int{p.Pid(), leaveDaemon(t, p), unconfined.Pid(), leaveDaemon(t, unconfined)}
	require.NoError(t, unix.Kill(reaperOf(t, p), unix.SIGKILL))
	assert.ErrorIs(t, p.Fault(), driver.ErrSupervisorDied)
	assert.NoDirExists(t, p.child.Scratch)
	assert.NoDirExists(t, unconfined.child.Scratch)
	assert.Eventually(t, func() bool { return !slices.ContainsFunc(pids, running) }, patience, tick)
	assert.Equal(t, "alive", start(t).must(t, "echo alive"))
}

func TestDeepScratchTreeIsRemoved(t *testing.T) {
	p := start(t)
	assert.Equal(t, allowed, p.must(t, "dig "+p.child.Scratch))
	require.NoError(t, p.Close())
	<-p.gone
	assert.NoDirExists(t, p.child.Scratch)
}

// Plugins are started by threads that end at once, which would trip a parent-death signal.
func TestManyPluginsAtOnceLeakNothing(t *testing.T) {
	Shutdown()
	t.Cleanup(Shutdown)
	t.Setenv("GOMEMLIMIT", "1") // the reaper then collects garbage also on its confined threads
	witness := start(t)
	witness.must(t, "echo connected")
	processes := []int{os.Getpid(), reaperOf(t, witness)}
	count := func() (descriptors int) {
		for _, pid := range processes {
			descriptors += len(procfs.Descriptors(pid))
		}
		return descriptors
	}
	round := func() {
		var group errgroup.Group
		for _, want := range deaths {
			group.Go(func() error {
				p, err := Start(t.Context(), testSpec())
				if err != nil {
					return err
				}
				_, _ = p.do(t.Context(), want.request)
				assert.Regexp(t, want.message, p.Fault().Message)
				<-p.gone
				return nil
			})
		}
		require.NoError(t, group.Wait())
	}
	before := goleak.IgnoreCurrent()
	round() // fills the cache of system libraries
	descriptors := count()
	round()
	assert.Eventually(t, func() bool { return count() <= descriptors }, patience, tick)
	goleak.VerifyNone(t, before)
	assert.Equal(t, "alive", witness.must(t, "echo alive"))
}
