package run

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

func newScratch(t *testing.T) *Scratch {
	s, err := NewScratch()
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, s.Close())
		require.NoDirExists(t, s.Dir)
	})
	return s
}

func shell(script string) Command {
	return Command{Path: "/bin/sh", Args: []string{"-c", script}, Name: "cc"}
}

func requireEnds(t *testing.T, pid string) {
	require.Eventually(t, func() bool {
		stat, err := os.ReadFile("/proc/" + strings.TrimSpace(pid) + "/stat")
		return err != nil || strings.Contains(string(stat), ") Z ")
	}, 10*time.Second, 10*time.Millisecond, "process %s is still running", pid)
}

func TestFailureAndCrashKeepTheLog(t *testing.T) {
	for script, message := range map[string]string{
		"echo oops >&2; exit 3":                 "cc failed with exit status 3",
		"ulimit -c 0; echo oops; kill -SEGV $$": "cc crashed with SIGSEGV",
	} {
		_, err := newScratch(t).Run(t.Context(), shell(script))
		require.Equal(t, &driver.CompileError{Message: message, Log: "oops\n"}, err)
	}
}

func TestMissingCompilerIsUnavailable(t *testing.T) {
	_, err := newScratch(t).Run(t.Context(), Command{Path: filepath.Join(t.TempDir(), "absent")})
	require.ErrorAs(t, err, new(*driver.UnavailableError))
}

func TestDeadlineEndsTheWholeTree(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	log, err := newScratch(t).Run(ctx, shell("sleep 30 & echo $!; wait"))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	var failed *driver.CompileError
	require.ErrorAs(t, err, &failed)
	require.Equal(t, log, failed.Log)
	require.NotEmpty(t, log)
	requireEnds(t, log)
}

func TestLogKeepsItsHeadAndTail(t *testing.T) {
	log, err := newScratch(t).Run(t.Context(), shell("seq 1000000"))
	require.NoError(t, err)
	require.Less(t, len(log), logHeadBytes+logTailBytes+100)
	require.True(t, strings.HasPrefix(log, "1\n2\n") && strings.HasSuffix(log, "\n1000000\n"))
	require.Contains(t, log, "bytes left out")
}

func TestKilledCallerLeavesNothing(t *testing.T) {
	if os.Getenv("TEST_CALLER") != "" {
		command := shell(`touch "$TMPDIR/object"; sleep 30 & echo $!; wait`)
		command.Stdout = os.Stdout
		_, err := newScratch(t).Run(t.Context(), command)
		require.NoError(t, err)
		return
	}
	temp := t.TempDir()
	caller := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	caller.Env = append(os.Environ(), "TEST_CALLER=1", "TMPDIR="+temp)
	stdout, err := caller.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, caller.Start())
	pid, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, caller.Process.Kill())
	require.Error(t, caller.Wait())

	requireEnds(t, pid)
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestDependenciesSurviveOddNames(t *testing.T) {
	toolkittest.EachCompiler(t, func(t *testing.T) {
		compiler := os.Getenv("CXX")
		dir, s := t.TempDir(), newScratch(t)
		t.Chdir(dir)
		var source string
		var want []string
		for _, name := range []string{"a b.h", "c#d.h", "e$f.h", "g:h.h", "é.h"} {
			require.NoError(t, os.WriteFile(name, nil, 0o600))
			source, want = source+fmt.Sprintf("#include <%s>\n", name), append(want, filepath.Join(dir, name))
		}
		path, err := s.Write("sub/main.cc", source)
		require.NoError(t, err)
		_, err = s.Run(t.Context(), Command{Path: compiler, Args: []string{"-nostdinc", "-I.", "-E", "-MD", "-MP", "-MF", s.Path("deps"), path}})
		require.NoError(t, err)
		read, err := s.Dependencies(s.Path("deps"))
		require.NoError(t, err)
		require.Equal(t, want, read)
	})
}

func TestWriteStaysInTheFolder(t *testing.T) {
	_, err := newScratch(t).Write("../outside.h", "")
	require.ErrorContains(t, err, "within its folder")
}
