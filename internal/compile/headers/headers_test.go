package headers

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func TestDirIsWholeUnderConcurrentCallers(t *testing.T) {
	parent := filepath.Join(t.TempDir(), "not yet made")
	var callers errgroup.Group
	for range 8 {
		callers.Go(func() error {
			dir, err := Dir(parent)
			if err != nil {
				return err
			}
			return fs.WalkDir(FS, ".", func(name string, _ fs.DirEntry, _ error) error {
				_, err := os.Stat(filepath.Join(dir, name))
				return err
			})
		})
	}
	require.NoError(t, callers.Wait())

	entries, err := os.ReadDir(parent)
	require.NoError(t, err)
	require.Len(t, entries, 1, "staging folders were left behind")
}

func TestDirNamesTheCauseOfAFailure(t *testing.T) {
	_, err := Dir(filepath.Join(os.DevNull, "cache"))
	require.ErrorContains(t, err, "not a directory")
}
