package conformance

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/device/amd/standin"
	"github.com/hiploader/hiploader/internal/device/backend"
	"github.com/hiploader/hiploader/internal/device/hooks"
)

var standInTests = flag.String("standin", "", "run the tests that match through the amd driver, against a stand-in for HIP")

// onStandIn is set in the programs that TestTheAMDDriver starts.
var onStandIn = standin.Attach()

func init() {
	if !onStandIn {
		return
	}
	newDevice := hooks.NewDevice
	hooks.NewDevice = func(ctx context.Context, connect func(context.Context) (driver.Device, error), options any, internal hooks.Options) (any, error) {
		internal.Compile = standin.WithTwins(internal.Compile)
		return newDevice(ctx, connect, options, internal)
	}
}

// openInProcess is hip.Open, but on the stand-in it goes through the hook above.
func openInProcess(ctx context.Context, config hip.Config) (*hip.Device, error) {
	if !onStandIn {
		return hip.Open(ctx, config)
	}
	tools := compile.Toolchain{CacheDir: compile.DefaultCacheDir()}
	connect := func(context.Context) (driver.Device, error) { return backend.Open(driver.Selection{}) }
	dev, err := hooks.NewDevice(ctx, connect, hip.Options{Checked: config.Checked}, hooks.Options{Compile: tools.Program, Sources: tools.Sources})
	return dev.(*hip.Device), err
}

// notOnStandIn are the tests that say nothing of the amd driver there.
var notOnStandIn = []string{
	"TestTheAMDDriver", "TestKernelsWithClang", "TestKernelsCompileForGPUs", "TestLibrariesBuildWithHipcc", "TestTheCPUDevice",
}

func TestTheAMDDriver(t *testing.T) {
	if *standInTests == "" {
		t.Skip("`make test-amd` runs this")
	}
	environment := append(os.Environ(), standin.Build(t)...)
	run := func(tests string, variables ...string) {
		suite := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run", tests, "-test.skip", strings.Join(notOnStandIn, "|"),
			"-test.timeout", "20m", fmt.Sprint("-test.v=", testing.Verbose()))
		suite.Env, suite.Stdout, suite.Stderr = slices.Concat(environment, variables), os.Stdout, os.Stderr
		assert.NoError(t, suite.Run())
	}
	run(*standInTests)
	run("TestOldHIP", "LOADER_TEST_HIP_VERSION=60140093")
}

func TestROCmsAbortNamesTheBuffer(t *testing.T) {
	if !onStandIn {
		t.Skip("TestTheAMDDriver runs this")
	}
	dev := isolated(t, host.Config{Checked: true, NoSpare: true})
	fault := kernel(t, load(t, dev, `extern "C" __global__ void `+standin.PageFaultKernel+`(char* p, long long at) {}`), standin.PageFaultKernel)
	for at, want := range map[int64]string{
		1030: "past the end of argument 1, at offset 1024 of its 1024 bytes, or later in that page", -65000: "before the start of argument 1",
	} {
		require.NoError(t, fault.Launch(one, must(hip.Alloc[byte](t.Context(), dev, 1024))(t), at))
		var found *hip.Fault
		require.ErrorAs(t, dev.Wait(t.Context()), &found)
		assert.Equal(t, driver.OutOfBounds, found.Kind)
		assert.Contains(t, found.Message, want)
	}
}

func TestOldHIPHasCanariesOnly(t *testing.T) {
	if os.Getenv("LOADER_TEST_HIP_VERSION") == "" {
		t.Skip("TestTheAMDDriver runs this")
	}
	state := host.Backends(t.Context(), host.Config{Backend: hip.AMD})[0]
	require.NoError(t, state.Err)
	assert.Equal(t, []any{"HIP 6.1", true}, []any{state.Devices[0].Runtime, state.Devices[0].Unfenced})
	assert.Regexp(t, `^hiprtc [67]\.\d+\.\d+$`, state.Compiler)

	dev := isolated(t, host.Config{Checked: true, NoSpare: true})
	poke, x := kernel(t, load(t, dev, basics), "poke"), must(hip.Alloc[uint32](t.Context(), dev, 64))(t)
	require.NoError(t, poke.Launch(one, x, int64(63), uint32(7)))
	assert.Equal(t, uint32(7), download(t, x)[63])
	require.NoError(t, poke.Launch(one, x, int64(64), uint32(7)))
	assert.ErrorContains(t, dev.Wait(t.Context()), "past the end of argument 1")
}
