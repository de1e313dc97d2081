package conformance

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
)

func ptx(version, body string) []byte {
	return []byte(".version " + version + "\n.target sm_75\n.address_size 64\n.visible .entry k() .reqntid 128 { " + body + " }\n")
}

func onNVIDIA(t *testing.T, test func(t *testing.T, dev *hip.Device)) {
	each(t, func(t *testing.T, dev *hip.Device) {
		if dev.Info().Backend != hip.NVIDIA {
			t.Skip("PTX needs an NVIDIA GPU")
		}
		test(t, dev)
	})
}

func TestPTXThatTheDriverRefusesIsExplained(t *testing.T) {
	onNVIDIA(t, func(t *testing.T, dev *hip.Device) {
		_, err := dev.LoadBytes(t.Context(), ptx("99.0", "ret;"))
		require.Error(t, err)
		require.Regexp(t, `is PTX 99\.0, but this driver is for CUDA \d+\.\d+ and reads PTX up to \d+\.\d+`, err.Error())
		_, err = dev.LoadBytes(t.Context(), ptx("7.0", "bra nowhere;"))
		require.ErrorContains(t, err, "nowhere")
	})
}

func TestAKernelThatRequiresOneBlockRefusesOthers(t *testing.T) {
	onNVIDIA(t, func(t *testing.T, dev *hip.Device) {
		k := kernel(t, must(dev.LoadBytes(t.Context(), ptx("7.0", "ret;")))(t), "k")
		for _, block := range []hip.Dim3{{X: 64}, {X: 256}, {X: 64, Y: 2}} {
			err := k.Launch(hip.Shape{Grid: hip.Dim3{X: 1}, Block: block})
			require.ErrorIs(t, err, driver.InvalidConfiguration)
			require.ErrorContains(t, err, "requires exactly 128,1,1 threads")
		}
		require.NoError(t, k.Launch(hip.Over(128, 128)))
		require.NoError(t, dev.Wait(t.Context()))
	})
}
