package conformance

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
)

// Every block runs from the instrumented copy, which must give the same results and find nothing.
func TestTheCPUDevicesChecksBlameNoRightKernel(t *testing.T) {
	dev := isolated(t, host.Config{Backend: hip.CPU, Checked: true, Sanitize: hip.SanitizeAll, NoSpare: true})
	checkKernels(t, dev)
	checkDeviceLibrary(t, dev)
	for _, note := range dev.TakeNotes() {
		assert.Fail(t, string(note.Kind), note.Message)
	}
}
