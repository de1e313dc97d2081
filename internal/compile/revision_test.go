package compile

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRevisionCoversAllCodeAndNoTest(t *testing.T) {
	for _, pattern := range []string{"*/*.go", "cpu/*/*.go"} {
		names, err := fs.Glob(os.DirFS("."), pattern)
		require.NoError(t, err)
		for _, name := range names {
			_, err := sources.Open(name)
			assert.Equal(t, strings.HasSuffix(name, "_test.go"), err != nil, "%s: mend the patterns in revision.go", name)
		}
	}
}
