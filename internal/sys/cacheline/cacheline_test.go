package cacheline

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCopyNonTemporalCopiesExactly(t *testing.T) {
	source := make([]byte, 300)
	_, _ = rand.NewChaCha8([32]byte{}).Read(source)
	for n := range 257 {
		dst, src := make([]byte, 4096), source[n%17:][:n]
		CopyNonTemporal(dst, src)
		require.Equal(t, src, dst[:n])
		require.Equal(t, len(dst)-n, bytes.Count(dst[n:], []byte{0}))
	}
}
