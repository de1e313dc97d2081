package vectoradd

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/shared"
)

func TestMain(m *testing.M) {
	host.Main(Provider())
	defer host.Shutdown()
	m.Run()
}

// runAs runs the check on the code of a variant of the provider: it is the host that supplies it.
func runAs(t *testing.T, variant shared.Provider) (step report.Step) {
	host.Main(variant)
	plugin, err := host.FindPlugin(variant.Name)
	require.NoError(t, err)
	plugin.Run(t.Context(), host.Config{Checked: true, CacheDir: t.TempDir()}, host.RunOptions{}, func(s report.Step) { step = s })
	return step
}

func TestAnObjectIsUsedUntilItsSourceChanges(t *testing.T) {
	t.Setenv("LOADER_CACHE", t.TempDir())
	devices, err := host.Devices(t.Context(), host.Config{})
	require.NoError(t, err)
	provider, objects := Provider(), t.TempDir()
	provider.Objects = os.DirFS(objects)
	skipped, err := provider.Precompile(t.Context(), objects, devices[0].Target)
	require.NoError(t, err)
	require.Empty(t, skipped)

	step := runAs(t, provider)
	assert.Equal(t, report.Pass, step.Status, step.Message)
	assert.Equal(t, "embedded", step.Code)

	provider.Kernels.Source = `extern "C" __global__ void vector_add(float*, const float*, const float*, size_t) {}`
	step = runAs(t, provider)
	assert.Equal(t, report.Fail, step.Status)
	assert.Equal(t, "sum 0 is 1.618, want 3.236", step.Message)
	assert.Equal(t, "compiled", step.Code)
}
