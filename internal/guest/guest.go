// Package guest prepares a plugin process and serves the host's gRPC calls in it.
// It and the packages below it run inside plugins; package supervise starts them.
package guest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/ebitengine/purego"
	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/tap"

	"github.com/hiploader/hiploader/internal/process/sandbox"
	"github.com/hiploader/hiploader/internal/process/sanitizer"
	"github.com/hiploader/hiploader/internal/process/wire"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// firstFile is the first descriptor after the standard streams.
const firstFile = 3

// Serve answers the host until it kills this process. register adds the
// plugin's services. Run by hand, the program says that it is a plugin and exits.
func Serve(handshake plugin.HandshakeConfig, register func(*grpc.Server) error) {
	stdout, stderr := os.Stdout, os.Stderr
	if os.Getenv(handshake.MagicCookieKey) == handshake.MagicCookieValue {
		if err := prepare(); err != nil {
			fmt.Fprintln(stderr, "prepare the plugin process:", err)
			os.Exit(1)
		}
	}
	// go-plugin redirects os.Stdout and os.Stderr over gRPC, which reorders output
	// and loses it in a crash. Undo that before the first call.
	restore := sync.OnceFunc(func() { os.Stdout, os.Stderr = stdout, stderr })
	beforeCall := grpc.InTapHandle(func(ctx context.Context, _ *tap.Info) (context.Context, error) {
		restore()
		return ctx, nil
	})
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: handshake,
		Plugins:         plugin.PluginSet{"services": &services{register: register}},
		Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Error, Output: stderr}),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(append(options, beforeCall), wire.ServerOptions()...)...)
		},
	})
}

var files sync.Map // of *os.File by index, so that no finalizer closes one

// File returns the host's Spec.Files[index].
func File(index int) *os.File {
	file, _ := files.LoadOrStore(index, sync.OnceValue(func() *os.File {
		return os.NewFile(uintptr(firstFile+index), "shared with the host")
	}))
	return file.(func() *os.File)()
}

// socketFolder is the last descriptor that the host passes, or 0 without a host.
var socketFolder int

// ExitIfDisconnected exits if native code has closed the plugin's descriptors,
// so that the host blames that code and not whatever runs next.
func ExitIfDisconnected() {
	if _, err := unix.FcntlInt(uintptr(socketFolder), unix.F_GETFD, 0); err != nil {
		unix.Exit(1)
	}
}

func prepare() error {
	socketFolder, _ = strconv.Atoi(filepath.Base(os.Getenv(plugin.EnvUnixSocketDir)))
	for fd := firstFile; fd <= socketFolder; fd++ {
		unix.CloseOnExec(fd)
	}
	if err := sandbox.LendMemory(); err != nil {
		return err
	}
	sanitizer.Prepare()
	// Orphans stay in this process's tree, where they count against its limits.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	// Keep the original stdout for the handshake; all other output joins stderr.
	private, err := unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, firstFile)
	if err != nil {
		return err
	}
	os.Stdout = os.NewFile(uintptr(private), "handshake")
	if err := unix.Dup3(unix.Stderr, unix.Stdout, 0); err != nil {
		return err
	}
	return prepareC()
}

// prepareC sets up stdio and signals for native code.
func prepareC() error {
	signal, err := dl.Process.Symbol("signal")
	if err != nil {
		return err
	}
	// Go's handlers would cut a sleep short when a child ends, swallow an alarm,
	// and turn an abort into an exit. Go needs none of them.
	const byDefault = 0 // SIG_DFL
	for _, number := range []unix.Signal{unix.SIGCHLD, unix.SIGALRM, unix.SIGABRT, unix.SIGILL, unix.SIGTRAP} {
		purego.SyscallN(signal, uintptr(number), byDefault)
	}
	return unbufferStdout()
}

type services struct {
	plugin.NetRPCUnsupportedPlugin
	register func(*grpc.Server) error
}

func (s *services) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	return s.register(server)
}

func (s *services) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return conn, nil
}
