package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine/timing"
)

func TestKernelsThatAreTimedInTurnKeepTheirOwnVerdicts(t *testing.T) {
	shareAsOnAGPU(t)
	reference, references := kernelCheck(t, "timed.hip", "twice", "f32:1,fill=0.375", "f32:1"), References{}
	var checks []Check
	for i := range 12 {
		check := kernelCheck(t, "timed.hip", []string{"twice", "counting", "twice", "memorised"}[i%4], "f32:1,fill=0.375", "f32:1,want=ref")
		if code := check.Code.(Launch); code.Kernel == "counting" {
			code.Options = []string{"-DCOUNTS"}
			check.Code = code
		}
		check.Timing = timing.Options{Repeat: 4, WarmCache: i%3 > 0}
		require.NoError(t, references.Link(&check, &reference))
		checks = append(checks, check)
	}
	for _, step := range runChecks(t, Options{Jobs: 4}, checks...).Steps {
		if step.Name == "memorised" {
			assert.Equal(t, report.Fail, step.Status)
			assert.Contains(t, step.Message, "(inputs scaled by")
			continue
		}
		require.Equal(t, report.Pass, step.Status, step.Message)
		assert.Equal(t, 4, step.KernelSeconds.N)
		assert.Positive(t, step.Speedup)
		if step.Device.Backend == driver.NVIDIA {
			assert.Positive(t, step.Resources.Registers)
			assert.Positive(t, step.Resources.Occupancy)
		}
	}
}
