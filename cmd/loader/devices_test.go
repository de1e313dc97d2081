package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
)

func TestDevicesNamesVersionsAndWhatWillNotWork(t *testing.T) {
	gpu := hip.Info{Name: "GPU", Ordinal: 1, Runtime: "HIP 6.1", Unfenced: true, Exclusive: true}
	gpu.Backend = hip.AMD
	state := host.BackendState{Backend: hip.AMD, Devices: []hip.Info{gpu}, Compiler: "hiprtc 6.1.40091"}
	var text strings.Builder
	deviceList{Devices: state.Devices, Backends: []listedBackend{listBackend(state)}}.write(&text)
	assert.Regexp(t, `^amd 1 +GPU .*\n +HIP 6.1, hiprtc 6.1.40091\n +device 1 is in exclusive-process mode.*\n +device 1 cannot fence .* ROCm 6.2 `, text.String())
}
