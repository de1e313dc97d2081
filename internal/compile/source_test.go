package compile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestReadSourceGivesOneTextHoweverItWasSaved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kernel.hip")
	for _, saved := range []string{"a\né\n", "a\r\né\r\n", "a\ré\r", "\xef\xbb\xbfa\r\né\n", "\xff\xfea\x00\n\x00\xe9\x00\n\x00"} {
		require.NoError(t, os.WriteFile(path, []byte(saved), 0o600))
		text, err := ReadSource(path)
		require.NoError(t, err)
		require.Equal(t, "a\né\n", text, "saved as %q", saved)
	}
}

func TestReadSourceRefusesWhatIsNoSource(t *testing.T) {
	_, err := ReadSource("/dev/zero")
	require.ErrorContains(t, err, "not a regular file")
	path := filepath.Join(t.TempDir(), "kernel.hip")
	require.NoError(t, unix.Mkfifo(path, 0o600))
	_, err = ReadSource(path)
	require.ErrorContains(t, err, "not a regular file")

	path = filepath.Join(t.TempDir(), "kernel.hip")
	require.NoError(t, os.WriteFile(path, []byte("\x7fELF\x00"), 0o600))
	_, err = ReadSource(path)
	require.ErrorContains(t, err, "not text")
	require.NoError(t, os.Truncate(path, maxSourceBytes+1))
	_, err = ReadSource(path)
	require.ErrorContains(t, err, "larger than")
}
