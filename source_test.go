package hiploader

import (
	"io/fs"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSourceHoldsWhatAPluginNeedsAndNoTest(t *testing.T) {
	const files = `{{$p := .ImportPath}}{{range .GoFiles}}{{$p}}/{{.}} {{end}}{{range .SFiles}}{{$p}}/{{.}} {{end}}{{range .EmbedFiles}}{{$p}}/{{.}} {{end}}`
	listed, err := exec.Command("go", "list", "-deps", "-f", files, "./host/...", "./hip/...", "./shared").Output()
	require.NoError(t, err)
	require.Contains(t, string(listed), "/hiploader/shared/serve.go")
	for name := range strings.FieldsSeq(string(listed)) {
		if _, path, ours := strings.Cut(name, "/hiploader/"); ours {
			_, err := fs.Stat(Source, path)
			assert.NoError(t, err, "add a pattern to source.go")
		}
	}
	require.NoError(t, fs.WalkDir(Source, ".", func(path string, _ fs.DirEntry, err error) error {
		assert.NotRegexp(t, `_test\.go$|testdata`, path)
		return err
	}))
}
