package capi_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/compile"
)

func TestMain(m *testing.M) {
	host.Main()
	defer host.Shutdown()
	m.Run()
}

var checked = host.Config{Checked: true}

// target is that of the device which LOADER_BACKEND names.
func target(t testing.TB) driver.Target {
	devices, err := host.Devices(t.Context(), checked)
	require.NoError(t, err)
	return devices[0].Target
}

func needOurHeaders(t testing.TB) {
	if target(t).Backend == hip.AMD {
		t.Skip("on AMD, native code calls the vendor's runtime")
	}
}

func source(t testing.TB, name string) driver.SourceFile {
	path, err := filepath.Abs(filepath.Join("testdata", name))
	require.NoError(t, err)
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return driver.SourceFile{Path: path, Text: string(text)}
}

func buildFor(t testing.TB, target driver.Target, file driver.SourceFile, options ...string) string {
	library, err := compile.Toolchain{}.Library(t.Context(), target, driver.Library{Files: []driver.SourceFile{file}, Options: options})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "library.so")
	require.NoError(t, os.WriteFile(path, library.Image, 0o500))
	return path
}

func build(t testing.TB, name string, options ...string) string {
	return buildFor(t, target(t), source(t, name), options...)
}

func requireStatus(t testing.TB, want report.Status, step report.Step) {
	t.Helper()
	require.Equal(t, want, step.Status, "%s\n%s", step.Message, step.Output)
}
