package supervise

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/hashicorp/go-plugin"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/process/reaper"
	"github.com/hiploader/hiploader/internal/process/sanitizer"
)

// maxHandshake bounds the first line of a plugin's standard output.
const maxHandshake = 4096

// pluginRunner implements go-plugin's runner.Runner. That library trusts what a
// plugin prints, so it is given only the handshake line, after we have checked it.
type pluginRunner struct {
	process *Process
	spec    Spec
	stdout  *os.File

	pluginEnv    []string // what go-plugin wants the plugin to know
	socketFolder string

	refusal atomic.Pointer[error] // why the handshake was rejected
	socket  atomic.Pointer[os.File]
}

func (r *pluginRunner) Start(context.Context) error {
	child, spec := r.process.child, r.spec
	dir, err := filepath.Abs(spec.Dir)
	if err != nil { // the host's working folder has been removed
		dir = child.Scratch
	}
	path, err := filepath.Abs(spec.Path)
	if err != nil {
		return err
	}
	rules, err := spec.Sandbox.Rules(path, dir, child.Scratch)
	if err != nil {
		return err
	}
	name := path
	if path == "/proc/self/exe" {
		name = os.Args[0] // for ps, and for libc's messages
	}
	err = child.Start(reaper.Command{
		Path: path, Args: append([]string{name}, spec.Args...), Env: r.environment(), Dir: dir,
		SocketFolder: r.socketFolder, Rules: rules,
		Limits: reaper.Limits{Memory: spec.MemoryLimit, Scratch: spec.ScratchLimit, Processes: spec.ProcessLimit},
	})
	if err == nil {
		go r.process.output.follow()
		go r.process.awaitEnd()
	}
	return err
}

// withSanitizerOptions puts ours before the user's own, and keeps only the last entry of each name.
func withSanitizerOptions(env []string) []string {
	for name, options := range sanitizer.Options {
		own := ""
		for _, entry := range env {
			if value, sets := strings.CutPrefix(entry, name+"="); sets {
				own = value
			}
		}
		env = append(env, name+"="+strings.TrimSuffix(options+":"+own, ":"))
	}
	return (&exec.Cmd{Env: env}).Environ()
}

func (r *pluginRunner) environment() []string {
	values := map[string]string{}
	for _, entry := range withSanitizerOptions(slices.Concat(r.spec.Sandbox.Environment(r.process.child.Scratch), r.spec.Env, r.pluginEnv)) {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	values[plugin.EnvUnixSocketDir] = r.pluginSocketFolder()
	// A library's own SIGURG handler would crash a runtime that preempts by signal.
	// Its handlers may also run on a goroutine's stack, which must keep room for them.
	values["GODEBUG"] = strings.TrimPrefix(values["GODEBUG"]+",asyncpreemptoff=1,gcshrinkstackoff=1", ",")
	if preload := r.spec.Sanitizer.Preload; preload != "" {
		values["LD_PRELOAD"] = strings.TrimSuffix(preload+":"+values["LD_PRELOAD"], ":")
		values[sanitizer.PreloadVariable] = preload
	}
	var env []string
	for name, value := range values {
		env = append(env, name+"="+value)
	}
	slices.Sort(env)
	return env
}

// pluginSocketFolder is short whatever TMPDIR is, as a socket's path must be.
func (r *pluginRunner) pluginSocketFolder() string {
	return fmt.Sprintf("/proc/self/fd/%d", reaper.SocketFolderFd(len(r.spec.Files)))
}

func (r *pluginRunner) Stdout() io.ReadCloser {
	checked, pass := io.Pipe()
	go func() {
		lines := bufio.NewReaderSize(r.stdout, maxHandshake)
		line, _ := lines.ReadSlice('\n') // what is cut short fails the check
		if len(line) > 0 {
			if err := r.checkHandshake(string(line)); err != nil {
				r.refusal.Store(&err)
			} else {
				_, _ = pass.Write(line)
			}
		}
		pass.Close()
		_, _ = lines.WriteTo(r.process.output) // ends when the pipe is closed
	}()
	return checked
}

func (r *pluginRunner) checkHandshake(line string) error {
	line = strings.TrimSpace(line)
	parts := strings.Split(line, "|")
	if len(parts) < 5 || parts[0] != strconv.Itoa(plugin.CoreProtocolVersion) {
		return fmt.Errorf("is %w: it printed %.200q instead of a handshake", ErrNotPlugin, line)
	}
	version, _ := strconv.Atoi(parts[1])
	if ours := r.spec.Handshake.ProtocolVersion; r.spec.versions()[version] == nil {
		return fmt.Errorf("speaks %w: %.20q, where this host speaks %d; rebuild it against this release", ErrVersion, parts[1], ours)
	}
	if parts[4] != string(plugin.ProtocolGRPC) || len(parts) > 5 && parts[5] != "" {
		return fmt.Errorf("is %w for this host: it must offer gRPC, without a certificate", ErrNotPlugin)
	}
	if err := r.openSocket(parts[2], parts[3]); err != nil {
		return fmt.Errorf("is %w for this host: its address %.200q is no socket in its own folder", ErrNotPlugin, parts[3])
	}
	return nil
}

// openSocket holds the socket open, so that the plugin cannot swap it for a symlink.
func (r *pluginRunner) openSocket(network, address string) error {
	if network != "unix" || filepath.Dir(address) != r.pluginSocketFolder() {
		return os.ErrInvalid
	}
	folder, err := unix.Open(r.socketFolder, unix.O_PATH|unix.O_NOFOLLOW|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(folder)
	fd, err := unix.Openat(folder, filepath.Base(address), unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	socket := os.NewFile(uintptr(fd), fmt.Sprintf("/proc/self/fd/%d", fd))
	if info, err := socket.Stat(); err != nil || info.Mode().Type() != os.ModeSocket {
		return errors.Join(os.ErrInvalid, socket.Close())
	}
	r.socket.Store(socket)
	return nil
}

// PluginToHost maps every address to the socket that the handshake named.
func (r *pluginRunner) PluginToHost(string, string) (network, address string, err error) {
	return "unix", r.socket.Load().Name(), nil
}

func (r *pluginRunner) HostToPlugin(string, string) (network, address string, err error) {
	return "", "", errors.ErrUnsupported
}

func (r *pluginRunner) Wait(context.Context) error {
	<-r.process.done
	return nil
}

// Kill is called when the handshake fails. The process is left a moment to end
// by itself, which gives a better message, and Start closes it.
func (r *pluginRunner) Kill(context.Context) error { return nil }

func (r *pluginRunner) Stderr() io.ReadCloser           { return io.NopCloser(strings.NewReader("")) }
func (r *pluginRunner) Diagnose(context.Context) string { return "" }
func (r *pluginRunner) Name() string                    { return r.spec.Path }
func (r *pluginRunner) ID() string                      { return strconv.Itoa(r.process.Pid()) }

func (r *pluginRunner) close() {
	r.stdout.Close()
	if socket := r.socket.Load(); socket != nil {
		socket.Close()
	}
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}
