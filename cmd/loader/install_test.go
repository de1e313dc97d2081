package main

import (
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

// TestInstalling runs each way of installing, removes the checkout, and runs the
// bundled plugins from every result as an ordinary user.
func TestInstalling(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the binary several times")
	}
	toolkittest.NeedPrograms(t, "dpkg-deb", "setpriv")
	tree, env, out := copyTree(t), userEnvironment(t), t.TempDir()
	require.NoError(t, os.Chmod(filepath.Dir(out), 0o755))

	run(t, tree, append(env, "GOBIN="+out+"/go"), "go", "install", "./cmd/loader")
	run(t, tree, env, "make", "install", "dist", "PREFIX="+out+"/a prefix", "VERSION=1.2.3")
	run(t, tree, env, "tar", "-xf", "dist/hiploader-1.2.3-linux-"+runtime.GOARCH+".tar.gz", "--strip-components=1", "--one-top-level="+out+"/archive")
	run(t, tree, env, "dpkg-deb", "--extract", "dist/hiploader_1.2.3_"+runtime.GOARCH+".deb", out+"/deb")
	run(t, tree, env, "make", "dist", "VERSION=1.2.3", "DIST_ARCH=arm64")
	run(t, tree, env, "dpkg-deb", "--extract", "dist/hiploader_1.2.3_arm64.deb", out+"/arm64")
	require.NoError(t, os.RemoveAll(tree))

	for _, folder := range []string{"go", "a prefix/bin", "archive/bin", "deb/usr/bin"} {
		home := t.TempDir()
		words := []string{filepath.Join(out, folder, "loader"), "run", "--plugin", "lazyload", "--plugin", "vectoradd"}
		if os.Geteuid() == 0 {
			const nobody = 65534
			require.NoError(t, os.Chown(home, nobody, nobody))
			words = append([]string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}, words...)
		}
		output := run(t, "/", append(env, "HOME="+home), words...)
		assert.Regexp(t, `(?m)^PASS +lazyload/lazyLoad`, output, folder)
		assert.Regexp(t, `(?m)^PASS +vectoradd/`, output, folder)
	}
	assert.Contains(t, run(t, "/", env, out+"/deb/usr/bin/loader", "--version"), "loader 1.2.3 ")

	cross, err := elf.Open(out + "/arm64/usr/bin/loader")
	require.NoError(t, err)
	defer cross.Close()
	assert.Equal(t, elf.EM_AARCH64, cross.Machine)
}
