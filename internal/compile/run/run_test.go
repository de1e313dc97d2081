package run

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

func shell(t *testing.T, script string) (log string, err error) {
	return Scratch(t.TempDir()).Run("/bin/sh", "-c", script)
}

func TestFailureAndCrashKeepTheLog(t *testing.T) {
	for script, message := range map[string]string{
		"echo oops >&2; exit 3":                 "sh failed with exit status 3",
		"ulimit -c 0; echo oops; kill -SEGV $$": "sh crashed with SIGSEGV",
	} {
		_, err := shell(t, script)
		require.Equal(t, &driver.CompileError{Message: message, Log: "oops\n"}, err)
	}
}

func TestMissingCompilerIsUnavailable(t *testing.T) {
	_, err := Scratch(t.TempDir()).Run(filepath.Join(t.TempDir(), "absent"))
	require.ErrorAs(t, err, new(*driver.UnavailableError))
}

func TestLogKeepsItsHeadAndTail(t *testing.T) {
	log, err := shell(t, "seq 1000000")
	require.NoError(t, err)
	require.Less(t, len(log), LogBytes)
	require.True(t, strings.HasPrefix(log, "1\n2\n") && strings.HasSuffix(log, "\n1000000\n"))
	require.Contains(t, log, "bytes left out")
}

func TestDependenciesSurviveOddNames(t *testing.T) {
	toolkittest.EachCompiler(t, func(t *testing.T) {
		compiler := os.Getenv("CXX")
		dir, s := t.TempDir(), Scratch(t.TempDir())
		t.Chdir(dir)
		var source string
		var want []string
		for _, name := range []string{"a b.h", "c#d.h", "e$f.h", "g:h.h", "é.h"} {
			require.NoError(t, os.WriteFile(name, nil, 0o600))
			source, want = source+fmt.Sprintf("#include <%s>\n", name), append(want, filepath.Join(dir, name))
		}
		path, err := s.Write("sub/main.cc", source)
		require.NoError(t, err)
		_, err = s.Run(compiler, "-nostdinc", "-I.", "-E", "-MD", "-MP", "-MF", s.Path("deps"), path)
		require.NoError(t, err)
		read, err := s.Dependencies(s.Path("deps"))
		require.NoError(t, err)
		require.Equal(t, want, read)
	})
}

func TestWriteStaysInTheFolder(t *testing.T) {
	_, err := Scratch(t.TempDir()).Write("../outside.h", "")
	require.ErrorContains(t, err, "within its folder")
}
