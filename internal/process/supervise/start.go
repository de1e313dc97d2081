// Package supervise runs go-plugin plugins that may be faulty or hostile. It
// confines each, bounds its memory and output, turns its end into a fault, and
// leaves nothing of it behind.
package supervise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/process/crash"
	"github.com/hiploader/hiploader/internal/process/reaper"
	"github.com/hiploader/hiploader/internal/process/sandbox"
	"github.com/hiploader/hiploader/internal/process/sanitizer"
	"github.com/hiploader/hiploader/internal/process/wire"
)

// startLimit bounds the wait for a program that never prints a handshake.
const startLimit = 10 * time.Second

// Spec describes a plugin process.
type Spec struct {
	Path         string
	Args         []string   // without the program's name
	Env          []string   // NAME=VALUE, beyond what the sandbox lets through
	Dir          string     // "" for the host's working folder
	Files        []*os.File // for guest.File; their pages do not count against MemoryLimit
	Sandbox      sandbox.Policy
	Sanitizer    sanitizer.Runtime // for the library that the plugin is to load
	MemoryLimit  int64             // resident bytes of the process tree; 0 for most of what is free
	ScratchLimit int64             // bytes; 0 for the reaper's default
	ProcessLimit int               // 0 for the reaper's default
	Logger       hclog.Logger
	Handshake    plugin.HandshakeConfig
	// OldestVersion, unless it is zero, admits protocols from that version up to the Handshake's.
	OldestVersion uint
}

func (s Spec) versions() map[int]plugin.PluginSet {
	versions := map[int]plugin.PluginSet{}
	for version := cmp.Or(s.OldestVersion, s.Handshake.ProtocolVersion); version <= s.Handshake.ProtocolVersion; version++ {
		versions[int(version)] = plugin.PluginSet{}
	}
	return versions
}

// ErrNotPlugin and ErrVersion are why a program that did run could not be used.
var (
	ErrNotPlugin = errors.New("not a plugin")
	ErrVersion   = errors.New("another protocol version")
)

// Start runs a plugin and connects to it. ctx bounds only that.
func Start(ctx context.Context, spec Spec) (*Process, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	spec.Sandbox.Trace = spec.Sanitizer.Traces
	spec.Logger = cmp.Or(spec.Logger, hclog.NewNullLogger())
	p, err := prepare(spec)
	if err != nil {
		return nil, err
	}
	p.client = plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig:  spec.Handshake,
		VersionedPlugins: spec.versions(),
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		GRPCDialOptions:  wire.DialOptions(),
		SkipHostEnv:      true,
		UnixSocketConfig: &plugin.UnixSocketConfig{TempDir: p.child.Scratch},
		Logger:           debugOnly{spec.Logger},
		SyncStdout:       p.output,
		SyncStderr:       p.output,

		PluginLogBufferSize: 16, // for a reader that is always empty
		RunnerFunc: func(_ hclog.Logger, command *exec.Cmd, socketFolder string) (runner.Runner, error) {
			p.runner.pluginEnv, p.runner.socketFolder = command.Env, socketFolder
			return p.runner, nil
		},
	})

	bounded, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	disarm := context.AfterFunc(bounded, p.child.Abandon)
	client, err := p.client.Client()
	if err == nil {
		p.conn = client.(*plugin.GRPCClient).Conn
	}
	close(p.started)
	if disarm() && err == nil {
		spec.Logger.Debug("started plugin", "path", spec.Path, "pid", p.Pid(), "protections", p.Protections())
		return p, nil
	}
	if p.Pid() == 0 {
		p.release()
	} else {
		defer p.Close()
	}
	switch {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("start %s: %w", spec.Path, ctx.Err())
	case bounded.Err() != nil:
		return nil, fmt.Errorf("%s is %w: it did not answer within %v", spec.Path, ErrNotPlugin, startLimit)
	}
	return nil, p.startFailure(err)
}

func prepare(spec Spec) (_ *Process, err error) {
	var pipes [3]*pipe
	var writers [3]int
	for i, flags := range []int{unix.O_NONBLOCK, 0, 0} { // the reaper must never wait to note a refusal
		if pipes[i], writers[i], err = newPipe(flags); err != nil {
			return nil, err
		}
		defer func() {
			unix.Close(writers[i])
			if err != nil {
				pipes[i].close()
			}
		}()
	}
	p := &Process{refusals: pipes[0], output: pipes[2]}
	p.started, p.done, p.gone = make(chan struct{}), make(chan struct{}), make(chan struct{})
	p.runner = &pluginRunner{process: p, spec: spec, stdout: pipes[1].file}
	if p.child, err = reaper.Prepare(writers[0], writers[1], writers[2], spec.Files); err != nil {
		return nil, err
	}
	return p, nil
}

// startFailure replaces go-plugin's error with a more exact one where it can.
func (p *Process) startFailure(err error) error {
	path := p.runner.spec.Path
	if p.Pid() == 0 {
		return fmt.Errorf("start %s: %w", path, err)
	}
	if refusal := p.runner.refusal.Load(); refusal != nil {
		return fmt.Errorf("%s %w", path, *refusal)
	}
	p.awaitOwnEnd("it gave no usable handshake")
	fault := p.Fault()
	if fault.Kind == driver.MemoryExhausted || fault.Kind == driver.ScratchExhausted || fault.Kind == driver.TooManyProcesses {
		return fault
	}
	reason := fault.Message
	if last := lastLine(fault.Output); last != "" {
		reason += fmt.Sprintf(", after printing %.200q", last)
	}
	if hint := p.Hint(); hint != "" {
		reason += "; " + hint
	}
	if preload := p.runner.spec.Sanitizer.Preload; preload != "" {
		return &driver.UnavailableError{Reason: fmt.Sprintf("the plugin failed to start with the sanitizer runtime %s: %s", preload, reason)}
	}
	return fmt.Errorf("%s is %w, or failed to start: %s", path, ErrNotPlugin, reason)
}

// Shutdown kills every plugin, and waits until their processes and folders are
// gone. Without it, that happens just after the host has ended.
func Shutdown() { reaper.Shutdown() }

// UndefinedSymbol reports whether a fault means that a lazily bound symbol was
// missing, and returns the loader's message.
func UndefinedSymbol(fault *driver.Fault) (message string, ok bool) {
	return crash.UndefinedSymbol(fault)
}

// debugOnly demotes what go-plugin says about a plugin's death: the fault says it better.
type debugOnly struct{ hclog.Logger }

func (l debugOnly) Info(message string, args ...any)  { l.Debug(message, args...) }
func (l debugOnly) Warn(message string, args ...any)  { l.Debug(message, args...) }
func (l debugOnly) Error(message string, args ...any) { l.Debug(message, args...) }
func (l debugOnly) Named(name string) hclog.Logger    { return debugOnly{l.Logger.Named(name)} }
