// Package plugintest runs a provider's checks from a Go test, as `loader run`
// would: the test binary is started again as a sandboxed plugin.
package plugintest

import (
	"os"
	"testing"

	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/shared"
)

// Main is the whole body of TestMain.
func Main(m *testing.M, provider shared.Provider) {
	host.Main(provider)
	defer host.Shutdown()
	m.Run()
}

// Run makes a subtest of each check, which fails unless the check passes.
// LOADER_BACKEND chooses the device.
func Run(t *testing.T) {
	t.Helper()
	for _, step := range Steps(t, host.Config{Checked: true}) {
		t.Run(step.Name, func(t *testing.T) {
			if step.Output != "" {
				t.Log(report.Text(step.Output))
			}
			if step.Status != report.Pass {
				t.Errorf("%s in phase %s: %s", step.Status, step.Phase, report.Text(step.Message+"\n"+step.Hint))
			}
			if step.Fault != nil {
				for _, frame := range step.Fault.Frames {
					t.Logf("at %s (%s:%d)", frame.Function, frame.File, frame.Line)
				}
			}
		})
	}
}

// Steps runs the checks and returns their results, for a test that judges them itself.
func Steps(t testing.TB, config host.Config) []report.Step {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	// Without Main, the new process would run the tests again, and so on for ever.
	if shared.StartedAsPlugin() {
		t.Fatal("TestMain must call plugintest.Main")
	}
	plugin, err := host.FindPlugin(self)
	if err != nil {
		t.Fatal(err)
	}
	var steps []report.Step
	plugin.Run(t.Context(), config, host.RunOptions{}, func(step report.Step) { steps = append(steps, step) })
	return steps
}
