package nvidia

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRefusedPTXIsExplained(t *testing.T) {
	image := []byte("// .version 1.0\r\n.version 8.6\r\n.target sm_90\r\n")
	const tooNew = "ptxas application ptx input, line 2; fatal   : Unsupported .version 8.6; current version is '8.4'\n"
	assert.Contains(t, explainPTX(image, unsupportedPTXVersion, tooNew, 12040), "is PTX 8.6, but this driver is for CUDA 12.4 and reads PTX up to 8.4")
	assert.Contains(t, explainPTX(image, unsupportedPTXVersion, "", 12040), "is PTX 8.6, but this driver is for CUDA 12.4")
	assert.Equal(t, "line 9; error: Unknown symbol 'x'", explainPTX(image, invalidPTX, "line 9; error: Unknown symbol 'x'\n", 12040))
}
