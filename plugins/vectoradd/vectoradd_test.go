package vectoradd

import (
	"cmp"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/plugintest"
	"github.com/hiploader/hiploader/host/report"
)

// These variables make the plugin process serve a variant of the provider.
const objectsVariable, sourceVariable = "TEST_OBJECTS", "TEST_SOURCE"

func TestMain(m *testing.M) {
	provider := Provider()
	provider.Objects = os.DirFS(os.Getenv(objectsVariable))
	provider.Kernels.Source = cmp.Or(os.Getenv(sourceVariable), provider.Kernels.Source)
	plugintest.Main(m, provider)
}

func TestAnObjectIsUsedUntilItsSourceChanges(t *testing.T) {
	t.Setenv("LOADER_CACHE", t.TempDir())
	devices, err := host.Devices(t.Context(), host.Config{})
	require.NoError(t, err)
	objects := t.TempDir()
	skipped, err := Provider().Precompile(t.Context(), objects, devices[0].Target)
	require.NoError(t, err)
	require.Empty(t, skipped)

	config := host.Config{Checked: true, AllowRead: []string{objects}, Env: []string{objectsVariable + "=" + objects}}
	step := plugintest.Steps(t, config)[0]
	assert.Equal(t, report.Pass, step.Status, step.Message)
	assert.Equal(t, "embedded", step.Code)

	config.Env = append(config.Env, sourceVariable+`=extern "C" __global__ void vector_add(float*, const float*, const float*, size_t) {}`)
	step = plugintest.Steps(t, config)[0]
	assert.Equal(t, report.Fail, step.Status)
	assert.Equal(t, "sum 0 is 1.618, want 3.236", step.Message)
	assert.Equal(t, "compiled", step.Code)
}
