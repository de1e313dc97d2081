package conformance

import (
	"context"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
)

// A GPU takes a quarter of a second to open, so tests that leave a device well share one.
var placements = []struct {
	name string
	open func() (*hip.Device, error)
}{
	{"in process", sync.OnceValues(func() (*hip.Device, error) { return openInProcess(context.Background(), hip.Config{}) })},
	{"isolated", sync.OnceValues(func() (*hip.Device, error) { return host.Open(context.Background(), host.Config{NoSpare: true}) })},
}

func TestMain(m *testing.M) {
	host.Main()
	os.Exit(m.Run())
}

// each runs a test in both placements.
func each(t *testing.T, test func(t *testing.T, dev *hip.Device)) {
	t.Helper()
	for _, placement := range placements {
		t.Run(placement.name, func(t *testing.T) { test(t, must(placement.open())(t)) })
	}
}

// isolated opens a device for one test.
func isolated(t *testing.T, config host.Config) *hip.Device {
	t.Helper()
	dev := must(host.Open(t.Context(), config))(t)
	t.Cleanup(func() { require.NoError(t, dev.Close()) })
	return dev
}

// must(f())(t) is the result of f, which must not fail.
func must[T any](value T, err error) func(require.TestingT) T {
	return func(t require.TestingT) T {
		if helper, ok := t.(interface{ Helper() }); ok {
			helper.Helper()
		}
		require.NoError(t, err)
		return value
	}
}

// load compiles and loads source until the test ends.
func load(t *testing.T, dev *hip.Device, source string, names ...string) *hip.Module {
	t.Helper()
	return loadProgram(t, dev, hip.Program{Source: source, Names: names})
}

func loadProgram(t *testing.T, dev *hip.Device, program hip.Program) *hip.Module {
	t.Helper()
	module := must(dev.Load(t.Context(), must(dev.Compile(t.Context(), program))(t)))(t)
	t.Cleanup(func() { require.NoError(t, module.Unload(context.Background())) })
	return module
}

// upload makes a buffer of values until the test ends.
func upload[T any](t *testing.T, dev *hip.Device, values []T) *hip.Buffer[T] {
	t.Helper()
	buffer := must(hip.Upload(t.Context(), dev, values))(t)
	t.Cleanup(func() { require.NoError(t, buffer.Free()) })
	return buffer
}

func download[T any](t *testing.T, buffer *hip.Buffer[T]) []T {
	t.Helper()
	return must(buffer.Download(t.Context()))(t)
}

func newStream(t *testing.T, dev *hip.Device) *hip.Stream {
	t.Helper()
	stream := must(dev.NewStream())(t)
	t.Cleanup(func() { require.NoError(t, stream.Close(context.Background())) })
	return stream
}

// one is the shape of a single thread.
var one = hip.Over(1, 1)

// basics holds the kernels that many tests use.
const basics = `
// fold's result depends on the order of its launches.
extern "C" __global__ void fold(unsigned* x, unsigned by, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = x[i] * 31 + by + i;
}
extern "C" __global__ void mix(int n, const unsigned* from, unsigned* x) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) x[i] = (x[i] ^ from[i]) * 7 + gridDim.x;
}
// dawdle writes late: after that many ticks of a clock of roughly 1 to 3 GHz.
extern "C" __global__ void dawdle(unsigned* x, unsigned value, long long ticks) {
  for (long long start = clock64(); clock64() - start < ticks;) {}
  *x = value;
}
extern "C" __global__ void poke(unsigned* x, long long at, unsigned value) { x[at] = value; }
extern "C" __global__ void peek(unsigned* out, const unsigned* x, long long at) { *out = x[at]; }
`

// Durations for dawdle.
const (
	aMoment = int64(20e6)
	ages    = int64(20e9) // a test ends it early
)

func kernel(t *testing.T, module *hip.Module, name string) *hip.Kernel {
	t.Helper()
	return must(module.Kernel(name))(t)
}
