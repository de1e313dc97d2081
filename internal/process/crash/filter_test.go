package crash

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestADumpIsRemovedWhereverItsPiecesEnd(t *testing.T) {
	writes := []string{"SIGMA: 3\n", "half", "SIGABRT: abort", "\n", "PC=", "0x1", " m=0 sigcode=0\ngoroutine 1\n", "gs     ", "0x0", "\n", "after\n"}
	for cuts := range 1 << len(writes) {
		var filter GoDumpFilter
		var shown strings.Builder
		piece := ""
		for i, write := range writes {
			if piece += write; cuts>>i&1 == 1 || i == len(writes)-1 {
				shown.WriteString(filter.Next(piece))
				piece = ""
			}
		}
		require.Equal(t, "SIGMA: 3\nhalfafter\n", shown.String())
	}
}
