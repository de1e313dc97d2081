package supervise

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/process/sandbox"
)

const allowed = "0"

var (
	denied       = strconv.Itoa(int(unix.EACCES))
	notPermitted = strconv.Itoa(int(unix.EPERM))
)

func confined(t *testing.T, policy sandbox.Policy, changes ...func(*Spec)) *Process {
	t.Helper()
	p := start(t, append(changes, func(spec *Spec) {
		policy.Read = append(policy.Read, spec.Sandbox.Read...)
		spec.Sandbox = policy
	})...)
	if !policy.Off && os.Getenv("CI") != "true" && !strings.Contains(fmt.Sprint(p.Protections()), sandbox.Landlock) {
		t.Skip("this kernel has no Landlock")
	}
	return p
}

func newFile(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "data")
	require.NoError(t, os.WriteFile(path, []byte("kept"), 0o600))
	return path
}

func TestEveryProtectionIsOnByDefault(t *testing.T) {
	p := confined(t, sandbox.Policy{Require: true})
	assert.ElementsMatch(t, []string{"landlock", "seccomp", "no-capabilities", "no-network", "no-signals", "clean-environment"}, p.Protections())
	status := p.must(t, "shell cat /proc/self/status")
	for _, line := range []string{"CapEff:\t0000000000000000", "CapPrm:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"} {
		assert.Contains(t, status, line)
	}
	assert.Empty(t, p.Hint(), "a healthy start meets no refusal")
}

func TestFilesOutsideAreClosed(t *testing.T) {
	file := newFile(t)
	p := confined(t, sandbox.Policy{})
	assert.Equal(t, denied, p.must(t, "try_read "+file))
	assert.Equal(t, "the sandbox refused a read (allow it with --allow-read "+file+")", p.Hint())
	assert.Equal(t, denied, p.must(t, "try_write "+file+".new"))
	assert.Equal(t, "the sandbox refused a write of data.new (allow it with --allow-write "+filepath.Dir(file)+")", p.Hint())

	assert.Equal(t, strconv.Itoa(int(unix.ENOENT)), p.must(t, "try_read "+file+".absent"))
	assert.Empty(t, p.Hint(), "a missing file is no refusal")
}

func TestReadableFilesCannotBeChanged(t *testing.T) {
	file := newFile(t)
	before, err := os.Stat(file)
	require.NoError(t, err)
	p := confined(t, sandbox.Policy{}, func(spec *Spec) { spec.Dir = filepath.Dir(file) })
	assert.Equal(t, allowed, p.must(t, "try_read data"))
	for _, probe := range []string{"try_write", "try_truncate", "try_remove", "try_chmod", "try_fchmod", "try_times"} {
		assert.Equal(t, denied, p.must(t, probe+" data"), probe)
	}
	after, err := os.Stat(file)
	require.NoError(t, err)
	assert.Equal(t, []any{before.Size(), before.Mode(), before.ModTime()}, []any{after.Size(), after.Mode(), after.ModTime()})
}

func TestAllowedFilesCanBeChanged(t *testing.T) {
	file := newFile(t)
	p := confined(t, sandbox.Policy{Write: []string{filepath.Dir(file)}})
	for _, probe := range []string{"try_read", "try_write", "try_truncate", "try_times", "try_chmod", "try_fchmod"} {
		assert.Equal(t, allowed, p.must(t, probe+" "+file), probe)
	}
	info, err := os.Stat(file)
	require.NoError(t, err)
	assert.Equal(t, []any{int64(0), os.FileMode(0o400), int64(1000)}, []any{info.Size(), info.Mode(), info.ModTime().Unix()})
	assert.Equal(t, allowed, p.must(t, "try_remove "+file))
	assert.Empty(t, p.Hint())
}

func TestLinkFromScratchLeadsNowhere(t *testing.T) {
	file := newFile(t)
	p := confined(t, sandbox.Policy{})
	link := filepath.Join(p.child.Scratch, "link")
	require.NoError(t, os.Symlink(file, link))
	for _, probe := range []string{"try_read", "try_write", "try_chmod"} {
		assert.Equal(t, denied, p.must(t, probe+" "+link), probe)
	}
	assert.Contains(t, p.Hint(), "--allow-read "+file)
}

func TestAllowingAMissingPathIsAnError(t *testing.T) {
	_, err := Start(t.Context(), testSpec(func(spec *Spec) { spec.Sandbox.Write = []string{filepath.Join(t.TempDir(), "new")} }))
	assert.ErrorContains(t, err, "name its folder")
}

func TestNetworkIsClosedUnlessAllowed(t *testing.T) {
	folder, err := os.MkdirTemp("", "net") // short enough for a socket's path
	require.NoError(t, err)
	defer os.RemoveAll(folder)
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer tcp.Close()
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	defer udp.Close()
	stream, err := net.Listen("unix", folder+"/stream")
	require.NoError(t, err)
	defer stream.Close()
	datagram, err := net.ListenPacket("unixgram", folder+"/datagram")
	require.NoError(t, err)
	defer datagram.Close()

	closed, open := confined(t, sandbox.Policy{}), confined(t, sandbox.Policy{Net: true})
	assert.NotContains(t, open.Protections(), sandbox.NoNetwork)
	for _, request := range []string{
		fmt.Sprint("try_tcp ", tcp.Addr().(*net.TCPAddr).Port), fmt.Sprint("try_udp ", udp.LocalAddr().(*net.UDPAddr).Port),
		"try_unix " + folder + "/stream", "try_unixgram " + folder + "/datagram",
	} {
		assert.Equal(t, denied, closed.must(t, request), request)
		assert.Contains(t, closed.Hint(), "--allow-net", request)
		assert.Equal(t, allowed, open.must(t, request), request)
	}
}

func TestOtherProcessesAreOutOfReach(t *testing.T) {
	p, sibling := confined(t, sandbox.Policy{}), confined(t, sandbox.Policy{})
	for _, pid := range []int{os.Getpid(), reaperOf(t, p), sibling.Pid()} {
		assert.Equal(t, notPermitted, p.must(t, fmt.Sprint("try_signal ", pid)))
		assert.Equal(t, notPermitted, p.must(t, fmt.Sprint("try_trace ", pid)))
		for _, file := range []string{"environ", "cmdline", "mem", "maps", "fd", "fd/1", "fd/3", "cwd", "root/etc/passwd"} {
			assert.Equal(t, denied, p.must(t, fmt.Sprintf("try_read /proc/%d/%s", pid, file)), "%s of %d", file, pid)
			assert.NotEqual(t, allowed, p.must(t, fmt.Sprintf("try_read /usr/../proc/%d/%s", os.Getpid(), file)), file)
		}
	}
	tracing := start(t, func(spec *Spec) { spec.Sanitizer.Traces = true })
	for _, pid := range []int{os.Getpid(), reaperOf(t, p), sibling.Pid()} {
		assert.Equal(t, notPermitted, tracing.must(t, fmt.Sprint("try_trace ", pid)))
	}
	assert.Contains(t, p.Hint(), "a signal to another process")
	assert.Equal(t, allowed, p.must(t, fmt.Sprint("try_signal ", p.Pid())))
	assert.Equal(t, "<nil>", p.must(t, "shell sleep 20 >/dev/null 2>&1 & kill $!"))
}

func TestEnvironmentIsAnAllowList(t *testing.T) {
	for _, name := range []string{"PRIVATE", "NVIDIA_API_KEY", "CUDA_VISIBLE_DEVICES", "PASSED", "SET"} {
		t.Setenv(name, "host")
	}
	p := confined(t, sandbox.Policy{Env: []string{"PASSED", "SET=flag", "UNSET"}})
	assert.Equal(t, fmt.Sprintf("||host|host|flag|none|%[1]s|%[1]s|asyncpreemptoff=1,gcshrinkstackoff=1\n<nil>", p.child.Scratch),
		p.must(t, `shell echo "$PRIVATE|$NVIDIA_API_KEY|$CUDA_VISIBLE_DEVICES|$PASSED|$SET|${UNSET-none}|$HOME|$TMPDIR|$GODEBUG"`))
}

func TestROCmsLibrariesGetTheirVariables(t *testing.T) {
	for _, name := range []string{"HIPRTC_COMPILE_OPTIONS_APPEND", "HIPBLASLT_TENSILE_LIBPATH", "RCCL_MSCCL_ENABLE"} {
		t.Setenv(name, "host")
		assert.Contains(t, sandbox.Policy{}.Environment("scratch"), name+"=host")
	}
	assert.Contains(t, sandbox.Policy{}.Environment("scratch"), "HSA_DISABLE_COREDUMP_ON_EXCEPTION=1")
}

func TestSandboxCanBeTurnedOff(t *testing.T) {
	t.Setenv("PRIVATE", "host")
	p := confined(t, sandbox.Policy{Off: true})
	assert.Empty(t, p.Protections())
	assert.Equal(t, allowed, p.must(t, "try_write "+newFile(t)))
	assert.Equal(t, "host\n<nil>", p.must(t, "shell echo $PRIVATE"))
}

func TestCompilersWorkInside(t *testing.T) {
	p := confined(t, sandbox.Policy{})
	assert.Equal(t, "built\n<nil>", p.must(t,
		`shell cd && echo 'extern "C" int puts(const char*); int main() { puts("built"); }' >a.cc && c++ a.cc && ./a.out >/dev/stdout`))
	assert.Empty(t, p.Hint())
}

func TestThreadsCanBeNamed(t *testing.T) {
	assert.Equal(t, allowed, confined(t, sandbox.Policy{}).must(t, "name_thread"))
}

func TestSandboxMakesNoCallInterruptible(t *testing.T) {
	p := confined(t, sandbox.Policy{})
	assert.Equal(t, allowed, p.must(t, "calls_under_timer "+p.child.Scratch))
	assert.Equal(t, allowed, p.must(t, "child_calls_under_timer "+p.child.Scratch))
}

func TestHintQuotesForAShell(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a$(date)`b`")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	p := confined(t, sandbox.Policy{})
	assert.Equal(t, denied, p.must(t, "try_read "+file))
	assert.Contains(t, p.Hint(), "--allow-read '"+file+"')")
}

func TestDependenciesOfALibraryAreReadable(t *testing.T) {
	root := t.TempDir()
	build := exec.Command("/bin/sh", "-ec", `mkdir app deps deeper; echo 'int f;' >f.cc; echo secret | tee app/notes >deps/notes
		c++ -shared -o deeper/libb.so f.cc
		c++ -shared -o deps/liba.so f.cc -Wl,--no-as-needed -Ldeeper -lb -Wl,-rpath,'$ORIGIN/../deeper'
		c++ -shared -o app/lib.so f.cc -Wl,--no-as-needed -Ldeps -la -Wl,-rpath,'$ORIGIN/../deps'`)
	build.Dir = root
	log, err := build.CombinedOutput()
	require.NoError(t, err, "%s", log)

	p := confined(t, sandbox.Policy{Read: sandbox.LibraryFiles(root + "/app/lib.so")})
	for _, file := range []string{"app/lib.so", "deps/liba.so", "deeper/libb.so"} {
		assert.Equal(t, allowed, p.must(t, "try_read "+filepath.Join(root, file)), file)
	}
	for _, file := range []string{"app/notes", "deps/notes"} {
		assert.Equal(t, denied, p.must(t, "try_read "+filepath.Join(root, file)), file)
	}
}

func TestCUDAStartsInside(t *testing.T) {
	if os.Getenv("LOADER_BACKEND") != "nvidia" {
		t.Skip("needs an NVIDIA GPU and LOADER_BACKEND=nvidia")
	}
	p := confined(t, sandbox.Policy{Require: true})
	assert.Equal(t, allowed, p.must(t, "start_cuda"))
	assert.Empty(t, p.Hint(), "what the driver tries of its own accord would mislead a user")
}

func TestTmpfileWorksInside(t *testing.T) {
	assert.Equal(t, allowed, confined(t, sandbox.Policy{}).must(t, "use_tmpfile"))
}

func TestInheritedDescriptorsStayOut(t *testing.T) {
	file := newFile(t)
	fd, err := unix.Open(file, unix.O_WRONLY, 0) // as a shell's redirection leaves one
	require.NoError(t, err)
	defer unix.Close(fd)
	Shutdown()
	defer Shutdown()
	p := confined(t, sandbox.Policy{})
	assert.NotContains(t, p.must(t, fmt.Sprintf("shell ls -l /proc/%d/fd", p.Pid())), file)
}

func TestUnreachableWorkingFolderStopsNoStart(t *testing.T) {
	closed := t.TempDir()
	require.NoError(t, os.Chmod(closed, 0))
	p := confined(t, sandbox.Policy{}, func(spec *Spec) { spec.Dir = closed })
	assert.Equal(t, p.child.Scratch+"\n<nil>", p.must(t, "shell pwd"))
}
