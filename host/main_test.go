package host_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/guest"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
	"github.com/hiploader/hiploader/plugins/lazyload"
	"github.com/hiploader/hiploader/plugins/vectoradd"
	"github.com/hiploader/hiploader/shared"
)

// roleVariable makes this test binary play a separate executable.
const roleVariable = "HOST_TEST_ROLE"

var providers = []shared.Provider{lazyload.Provider(), vectoradd.Provider(), troubled, slowCompiler}

func TestMain(m *testing.M) {
	playRole(os.Getenv(roleVariable))
	host.Main(providers...)
	cache, err := os.MkdirTemp("", "cache")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(cache)
	defer host.Shutdown()
	os.Setenv("LOADER_CACHE", cache)
	m.Run()
}

func playRole(role string) {
	for _, provider := range providers {
		if provider.Name == role {
			shared.Serve(provider)
		}
	}
	switch role, argument, _ := strings.Cut(role, " "); role {
	case "future":
		future := pluginpb.Handshake
		future.ProtocolVersion = 99
		guest.Serve(future, func(*grpc.Server) error { return nil })
		os.Exit(0)
	case "version2":
		pluginpb.Handshake.ProtocolVersion = 2
		shared.Serve(vectoradd.Provider())
	case "includes":
		shared.Serve(including(argument))
	}
}

// external returns this test binary as a plugin executable, and the config that gives it a role.
func external(t *testing.T, role string) (*host.Plugin, host.Config) {
	self, err := os.Executable()
	require.NoError(t, err)
	return find(t, self), host.Config{Checked: true, Env: []string{roleVariable + "=" + role}}
}

func find(t testing.TB, name string) *host.Plugin {
	found, err := host.FindPlugin(name)
	require.NoError(t, err)
	return found
}

func runAll(t testing.TB, p *host.Plugin, config host.Config, options host.RunOptions) (steps []report.Step) {
	p.Run(t.Context(), config, options, func(step report.Step) { steps = append(steps, step) })
	return steps
}

func requireStatus(t testing.TB, want report.Status, step report.Step) {
	t.Helper()
	require.Equal(t, want, step.Status, "%s in %s: %s\n%s", step.Name, step.Phase, step.Message, step.Output)
}

// build makes a library of C++ source with the system's compiler, as a user would.
func build(t testing.TB, source string, options ...string) string {
	t.Helper()
	return buildAs(t, filepath.Join(t.TempDir(), "libtest.so"), source, options...)
}

func buildAs(t testing.TB, path, source string, options ...string) string {
	t.Helper()
	command := exec.Command("c++", append([]string{"-shared", "-fPIC", "-o", path, "-xc++", "-", "-xnone"}, options...)...)
	command.Stdin = strings.NewReader("#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n" + source)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return path
}
