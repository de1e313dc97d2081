package progress

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
)

func TestThePhaseReturnsAfterTheLastOfOverlappingCompiles(t *testing.T) {
	reader, err := NewReader()
	require.NoError(t, err)
	defer reader.File.Close()
	inherited, err := unix.Dup(int(reader.File.Fd()))
	require.NoError(t, err)
	writer, err := NewWriter(os.NewFile(uintptr(inherited), "progress"))
	require.NoError(t, err)
	seen := func() driver.Phase {
		phase, _ := reader.Phase()
		return phase
	}

	writer.Enter(driver.LaunchPhase)
	first, second := writer.Compiling(), writer.Compiling()
	first()
	assert.Equal(t, driver.CompilePhase, seen())
	second()
	assert.Equal(t, driver.LaunchPhase, seen())

	require.NoError(t, reader.Clear())
	assert.Empty(t, seen())
}
