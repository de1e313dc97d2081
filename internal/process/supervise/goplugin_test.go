package supervise

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// These tests cover the ways in which go-plugin by itself trusts a plugin too far.

func startScript(ctx context.Context, script string) (*Process, error) {
	return Start(ctx, testSpec(func(spec *Spec) {
		spec.Path, spec.Args = "/bin/sh", []string{"-c", script}
		spec.Sandbox.Off = true
	}))
}

func TestStderrIsNeverParsed(t *testing.T) {
	var log strings.Builder
	p := start(t, func(spec *Spec) { spec.Logger = hclog.New(&hclog.LoggerOptions{Output: &log}) })
	for _, line := range []string{`{"@message":1}`, `{"@level":1}`, `{"@timestamp":1}`} {
		p.must(t, "complain "+line)
		assert.Equal(t, line+"\n", p.Output())
	}
	assert.Equal(t, new(1), p.mustFault(t, "quit 1").ExitCode)
	<-p.gone
	assert.Empty(t, log.String(), "a death is for the caller to report")
}

func TestOutputKeepsItsOrderAndItsStep(t *testing.T) {
	p := start(t)
	for step := range 50 {
		p.must(t, fmt.Sprint("say c", step))
		p.must(t, "print  go ")
		p.must(t, "complain stderr")
		require.Equal(t, fmt.Sprintf("c%d go stderr\n", step), p.Output())
	}
}

func TestFloodKeepsHeadAndTail(t *testing.T) {
	p := start(t)
	assert.Equal(t, "0", p.must(t, "flood"))
	output := p.Output()
	assert.Regexp(t, `^first\nx+\n\[\d+ bytes left out\]\nx+last\n$`, output)
	assert.Less(t, len(output), headBytes+tailBytes+100)
}

func TestLongLineOnTheHandshakePipeBlocksNothing(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	// The helper keeps the first standard output, and floods it after the handshake.
	p, err := startScript(t.Context(), fmt.Sprintf(
		`(for i in $(seq 2000); do [ -e ~/go ] && break; sleep 0.01; done; head -c 1000000 /dev/zero; touch ~/done) & exec %q`, self))
	require.NoError(t, err)
	defer p.Close()
	require.NoError(t, os.WriteFile(filepath.Join(p.child.Scratch, "go"), nil, 0o600))
	assert.Eventually(t, func() bool { return exists(filepath.Join(p.child.Scratch, "done")) }, patience, tick)
	assert.Equal(t, "alive", p.must(t, "echo alive"))
}

func TestBadHandshakesAreRefused(t *testing.T) {
	folder, err := os.MkdirTemp("", "bait")
	require.NoError(t, err)
	defer os.RemoveAll(folder)
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer tcp.Close()
	socket, err := net.Listen("unix", folder+"/socket")
	require.NoError(t, err)
	defer socket.Close()

	const own = "$PLUGIN_UNIX_SOCKET_DIR/s"
	for script, want := range map[string]string{
		`echo hello`:                `printed "hello" instead of a handshake`,
		`head -c 1000000 /dev/zero`: `instead of a handshake`,
		`echo broken >&2; exit 3`:   `exited with status 3, after printing "broken"`,
		`exec >&-`:                  `gave no usable handshake`,
		`echo "1|3|unix|s|netrpc|"`: `must offer gRPC`,
		`echo "1|2|unix|s|grpc|"`:   `speaks another protocol version: "2", where this host speaks 3`,
		`echo "1|3|unix|` + own + `|grpc|` + strings.Repeat("A", 80) + `"`:           `without a certificate`,
		`echo "1|3|tcp|` + tcp.Addr().String() + `|grpc|"`:                           `no socket in its own folder`,
		`echo "1|3|unix|` + folder + `/socket|grpc|"`:                                `no socket in its own folder`,
		`ln -s ` + folder + `/socket ` + own + `; echo "1|3|unix|` + own + `|grpc|"`: `no socket in its own folder`,
	} {
		_, err := startScript(t.Context(), script+"; sleep 20")
		assert.ErrorContains(t, err, want, script)
	}
	for _, listener := range []net.Listener{tcp, socket} {
		require.NoError(t, listener.(interface{ SetDeadline(time.Time) error }).SetDeadline(time.Now().Add(tick)))
		_, err := listener.Accept()
		assert.ErrorIs(t, err, os.ErrDeadlineExceeded, "the host dialled %s", listener.Addr())
	}
}

func TestSilentProgramIsBoundedByTheContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := startScript(ctx, "sleep 20")
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestMissingProgramIsNamed(t *testing.T) {
	_, err := Start(t.Context(), testSpec(func(spec *Spec) { spec.Path = "/no/such/plugin" }))
	assert.EqualError(t, err, "start /no/such/plugin: no such file or directory")
}

func TestSuspendedPluginCanBeClosed(t *testing.T) {
	p := start(t)
	require.NoError(t, unix.Kill(p.Pid(), unix.SIGSTOP))
	require.NoError(t, p.Close())
	<-p.gone
	assert.False(t, running(p.Pid()))
}

func TestGrandchildWithThePipesHidesNoDeath(t *testing.T) {
	p := start(t)
	p.must(t, "leave_daemon")
	assert.Equal(t, new(7), p.mustFault(t, "quit 7").ExitCode)
}

func TestMessagesMayPassFourMebibytes(t *testing.T) {
	text := strings.Repeat("x", 8<<20)
	assert.Len(t, start(t).must(t, "echo "+text), len(text))
}

func TestStandardInputIsEmpty(t *testing.T) {
	p := start(t)
	input, err := os.Readlink(fmt.Sprintf("/proc/%d/fd/0", p.Pid()))
	require.NoError(t, err)
	assert.Equal(t, os.DevNull, input)
}

func TestLongTemporaryFolderHoldsTheSocket(t *testing.T) {
	folder := filepath.Join(t.TempDir(), strings.Repeat("long name ", 20))
	require.NoError(t, os.Mkdir(folder, 0o700))
	t.Setenv("TMPDIR", folder)
	assert.Equal(t, "alive", start(t).must(t, "echo alive"))
}

func TestCancelledCallLeavesThePluginRunning(t *testing.T) {
	p := start(t)
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(tick, cancel)
	_, err := p.do(ctx, "wait_for_ever")
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, "alive", p.must(t, "echo alive"))
}
