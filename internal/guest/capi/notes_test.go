package capi_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

func needTheCPU(t *testing.T) {
	if target(t).Backend != hip.CPU {
		t.Skip("on a GPU, the vendor's runtime serves these calls")
	}
}

// callSource builds for checked mode, as the CLI does.
func callSource(t *testing.T, name, symbol string) report.Step {
	return host.RunCall(t.Context(), checked, host.Call{Path: filepath.Join("testdata", name), Symbol: symbol})
}

func TestNotesNameTheCall(t *testing.T) {
	needTheCPU(t)
	toolkittest.EachCompiler(t, func(t *testing.T) {
		for symbol, want := range map[string]string{
			"leaks": `^leak: 2 buffers of 4,001 bytes in all, allocated at notes.cu:9, were never freed\n` +
				`leak: a buffer of 100 bytes, allocated at notes.cu:15, was never freed\n$`,
			"failedCalls": `^runtime-error: cudaFree at notes.cu:22 failed with hipErrorInvalidValue \(1\)\n` +
				`runtime-error: a launch at notes.cu:23 failed with hipErrorInvalidConfiguration \(9\): .*4096.*\n$`,
			"freedByADestructor": `^$`,
		} {
			step, notes := callSource(t, "notes.cu", symbol), ""
			requireStatus(t, report.Pass, step)
			for _, note := range step.Notes {
				notes += string(note.Kind) + ": " + note.Message + "\n"
			}
			assert.Regexp(t, want, notes)
		}
	})
}

func TestAFaultNamesTheAllocation(t *testing.T) {
	needTheCPU(t)
	assert.Contains(t, callSource(t, "notes.cu", "overrunsAView").Message, "of the buffer from notes.cu:9, 4 past its 40 bytes")
	assert.Contains(t, callSource(t, "notes.cu", "overrunsPinnedMemory").Message, "1 past the 10 ints of its buffer")
}
