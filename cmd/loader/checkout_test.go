package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

// copyTree returns what a fresh clone would hold, with uncommitted changes.
func copyTree(t *testing.T) string {
	toolkittest.NeedPrograms(t, "go", "make")
	tree := filepath.Join(t.TempDir(), "hiploader")
	require.NoError(t, os.Mkdir(tree, 0o755))
	run(t, "../..", nil, "bash", "-o", "pipefail", "-c",
		`tar -c --anchored --exclude=./.git --exclude=./bin --exclude=./dist --exclude=./.tools . | tar -x -C "$0"`, tree)
	return tree
}

// userEnvironment has a home of its own, and shares only Go's caches and settings.
func userEnvironment(t *testing.T) []string {
	home := t.TempDir()
	env := append(os.Environ(), "HOME="+home, "GOPATH="+home+"/go", "GOBIN=", "XDG_CACHE_HOME=", "LOADER_CACHE=", "MAKEFLAGS=")
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOENV"} {
		env = append(env, name+"="+strings.TrimSpace(run(t, ".", nil, "go", "env", name)))
	}
	return env
}

func run(t *testing.T, dir string, env []string, words ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Dir, cmd.Env = dir, env
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%q\n%s", words, output)
	return string(output)
}

func slurmWrapper(t *testing.T) string {
	toolkittest.NeedPrograms(t, "sbatch", "ip")
	if os.Geteuid() != 0 {
		t.Skip("only root can start a Slurm node")
	}
	path, err := filepath.Abs("testdata/with-slurm")
	require.NoError(t, err)
	return path
}
