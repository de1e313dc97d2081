package merge

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

func TestArm64sMappingSymbolsOwnNoSection(t *testing.T) {
	const compiler = "aarch64-linux-gnu-g++"
	toolkittest.NeedPrograms(t, compiler)
	path := filepath.Join(t.TempDir(), "shared.o")
	build := exec.Command(compiler, "-c", "-fdata-sections", "-xc++", "-", "-o", path)
	build.Stdin = strings.NewReader("thread_local char memory[64];")
	log, err := build.CombinedOutput()
	require.NoError(t, err, "%s", log)
	image, err := os.ReadFile(path)
	require.NoError(t, err)

	o, err := readObject(image)
	require.NoError(t, err)
	assert.Equal(t, "memory", o.byName["memory"].section.owner.name)
}
