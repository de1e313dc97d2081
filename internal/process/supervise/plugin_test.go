package supervise

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/ebitengine/purego"
	"github.com/hashicorp/go-plugin"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/guest"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// The test binary is also the plugin, and a host that tests can kill.
var handshake = plugin.HandshakeConfig{ProtocolVersion: 3, MagicCookieKey: "SUPERVISE_TEST", MagicCookieValue: "plugin"}

// probes is a C++ library, built once, whose functions take a string.
var probes = os.Getenv("LOADER_TEST_PROBES")

func TestMain(m *testing.M) {
	switch os.Getenv(handshake.MagicCookieKey) {
	case handshake.MagicCookieValue:
		guest.Serve(handshake, func(server *grpc.Server) error {
			server.RegisterService(&service, nil)
			return nil
		})
		return
	case "host":
		actAsHost()
		return
	}
	if probes == "" {
		folder, err := buildProbes()
		defer os.RemoveAll(folder)
		if err != nil {
			panic(err)
		}
	}
	m.Run()
	Shutdown()
}

func buildProbes() (folder string, err error) {
	if folder, err = os.MkdirTemp("", "probes"); err != nil {
		return "", err
	}
	probes = filepath.Join(folder, "libprobes.so")
	log, err := exec.Command("c++", "-g", "-O1", "-shared", "-fPIC", "-pthread", "-Wl,-z,lazy", "-o", probes, "testdata/probes.cc", "-ldl").CombinedOutput()
	if err != nil {
		return folder, fmt.Errorf("%w: %s", err, log)
	}
	return folder, errors.Join(os.Chmod(folder, 0o755), os.Setenv("LOADER_TEST_PROBES", probes))
}

var service = grpc.ServiceDesc{ServiceName: "Test", Methods: []grpc.MethodDesc{{
	MethodName: "Do",
	Handler: func(_ any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
		var request wrapperspb.StringValue
		if err := decode(&request); err != nil {
			return nil, err
		}
		return intercept(ctx, &request, &grpc.UnaryServerInfo{}, func(context.Context, any) (any, error) {
			verb, argument, _ := strings.Cut(request.Value, " ")
			reply, err := perform(verb, argument)
			return wrapperspb.String(reply), err
		})
	},
}}}

func perform(verb, argument string) (string, error) {
	switch verb {
	case "echo":
		return argument, nil
	case "print":
		fmt.Print(argument)
		return "", nil
	case "panic":
		go panic(argument)
		time.Sleep(time.Minute)
	case "shell":
		output, err := exec.Command("/bin/sh", "-c", argument).CombinedOutput()
		return fmt.Sprint(string(output), err), nil
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	library, err := dl.Open(probes, dl.Lazy)
	if err != nil {
		return "", err
	}
	function, err := library.Symbol(verb)
	if err != nil {
		return "", err
	}
	var probe func(string) int32
	purego.RegisterFunc(&probe, function)
	return fmt.Sprint(probe(argument)), nil
}

func testSpec(changes ...func(*Spec)) Spec {
	spec := Spec{Path: "/proc/self/exe", Handshake: handshake}
	spec.Sandbox.Read = []string{probes}
	for _, change := range changes {
		change(&spec)
	}
	return spec
}

func start(t testing.TB, changes ...func(*Spec)) *Process {
	t.Helper()
	p, err := Start(t.Context(), testSpec(changes...))
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, p.Close())
		<-p.gone
	})
	return p
}

func (p *Process) do(ctx context.Context, request string) (string, error) {
	var reply wrapperspb.StringValue
	err := p.Conn().Invoke(ctx, "/Test/Do", wrapperspb.String(request), &reply)
	return reply.Value, p.Explain(ctx, err)
}

func (p *Process) must(t testing.TB, request string) string {
	t.Helper()
	reply, err := p.do(t.Context(), request)
	require.NoError(t, err)
	return reply
}

func (p *Process) mustFault(t testing.TB, request string) *driver.Fault {
	t.Helper()
	_, err := p.do(t.Context(), request)
	var fault *driver.Fault
	require.ErrorAs(t, err, &fault)
	return fault
}

// actAsHost starts a plugin that has a daemon, names both, and waits to be killed.
func actAsHost() {
	p, err := Start(context.Background(), testSpec())
	if err != nil {
		panic(err)
	}
	if _, err := p.do(context.Background(), "leave_daemon"); err != nil {
		panic(err)
	}
	fmt.Println(p.Pid(), strings.TrimSpace(p.Output()))
	time.Sleep(time.Minute)
}
