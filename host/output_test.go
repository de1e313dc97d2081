package host

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAKernelsControlCharactersStayTextOnATerminal(t *testing.T) {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	require.NoError(t, err)
	defer terminal.Close()
	var shown strings.Builder
	output := newDeviceOutput(terminal)
	output.to = &shown
	for _, b := range []byte("\x1b[2J€\xff\u009b\n") {
		_, err := output.Write([]byte{b})
		require.NoError(t, err)
	}
	require.Equal(t, `\x1b[2J€\xff\u009b`+"\n", shown.String())
}
