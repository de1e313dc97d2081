package cache

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/run"
)

// project is source in a new working folder. Its compiler is the real preprocessor.
type project struct {
	testing.TB
	Cache
	Request
	output func(preprocessed string) string // runs once the compiler has read everything
}

func newProject(t testing.TB, source string, options ...string) *project {
	t.Chdir(t.TempDir())
	return &project{
		TB: t, Cache: In(t.TempDir()), output: strings.TrimSpace,
		Request: Request{Sources: []driver.SourceFile{{Path: "main.cc", Text: source}}, Options: options, MayRead: func([]string) bool { return true }},
	}
}

func (p *project) put(path, text string) {
	require.NoError(p, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(p, os.WriteFile(path, []byte(text), 0o600))
}

func (p *project) preprocess() (run.Output, error) {
	s := run.Scratch(p.TempDir())
	var log strings.Builder
	compiler := exec.Command("c++", slices.Concat([]string{"-xc++", "-E", "-P", "-MD", "-MF", s.Path("deps")}, p.Options, []string{"-"})...)
	compiler.Stdin, compiler.Stderr = strings.NewReader(p.Sources[0].Text), &log
	text, err := compiler.Output()
	if err != nil {
		return run.Output{}, errors.New(log.String())
	}
	read, err := s.Dependencies(s.Path("deps"))
	return run.Output{Image: []byte(p.output(string(text))), Read: read}, err
}

func (p *project) build() (text string, cached bool) {
	output, cached, err := p.Do(p.Context(), p.Request, p.preprocess)
	require.NoError(p, err)
	return string(output.Image), cached
}

// requireNew expects a compile, and then a hit.
func (p *project) requireNew(want string) {
	p.Helper()
	text, cached := p.build()
	require.Equal(p, want, text)
	require.False(p, cached)
	p.requireHit(want)
}

func (p *project) requireHit(want string) {
	p.Helper()
	text, cached := p.build()
	require.Equal(p, want, text)
	require.True(p, cached)
}

func TestEveryPartOfTheRequestIsInTheKey(t *testing.T) {
	p := newProject(t, "same")
	for _, change := range []func(){
		func() {},
		func() { p.Sources[0].Text += " " },
		func() { p.Sources[0].Path = "other.cc" },
		func() { p.Sources = append(p.Sources, driver.SourceFile{Path: "memory.h"}) },
		func() { p.Options = []string{"-DA", "-DB"} },
		func() { p.Options = []string{"-DA-DB", "-w"} },
		func() { p.Settings = [][]string{{"f<int>"}} },
		func() { p.Target.Arch = "sm_90" },
		func() { p.Target.WarpSize = 64 },
		func() { p.Compiler = "newer" },
		func() { t.Setenv("CPLUS_INCLUDE_PATH", "somewhere") },
	} {
		change()
		p.requireNew("same")
	}
}

func TestEditedHeaderGivesNewCode(t *testing.T) {
	p := newProject(t, `#include "outer.h"`)
	p.put("outer.h", `#include "inner.h"`)
	past := time.Now().Add(-time.Hour)
	for i := range 10 {
		// The size and the mtime stay, and edits follow one another at once.
		p.put("inner.h", fmt.Sprint(i))
		require.NoError(t, os.Chtimes("inner.h", past, past))
		p.requireNew(fmt.Sprint(i))
	}
	p.put("inner.h", "9")
	p.put("unrelated.h", "")
	p.requireHit("9")

	require.NoError(t, os.Remove("inner.h"))
	_, _, err := p.Do(t.Context(), p.Request, p.preprocess)
	require.ErrorContains(t, err, "inner.h")
}

func TestNewHeaderThatWouldBeFoundFirstGivesNewCode(t *testing.T) {
	for name, c := range map[string]struct{ source, old, shadow string }{
		"in an earlier folder":    {`#include <a.h>`, "late/a.h", "early/a.h"},
		"in a new subfolder":      {`#include <lib/a.h>`, "late/lib/a.h", "early/lib/a.h"},
		"beside the source":       {`#include "a.h"`, "late/a.h", "a.h"},
		"beside its includer":     {`#include <nested/outer.h>`, "late/a.h", "late/nested/a.h"},
		"named by a macro":        {"#define H <a.h>\n#include H", "late/a.h", "early/a.h"},
		"in a folder of CPATH":    {`#include <a.h>`, "last/a.h", "variable/a.h"},
		"that was only asked for": {"#if __has_include(<b.h>)\nnew\n#else\nold\n#endif", "late/a.h", "late/b.h"},
		"asked for by a wrapper":  {"#define has_include(x) __has_include(x)\n#define HAS_INCLUDE(x) has_include(x)\n#if HAS_INCLUDE(<b.h>)\nnew\n#else\nold\n#endif", "late/a.h", "late/b.h"},
		"of the system":           {"#include <stdbool.h>\n#ifdef _STDBOOL_H\nold\n#elif defined __STDBOOL_H\nold\n#endif", "late/a.h", "early/stdbool.h"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("CPATH", "variable:last")
			p := newProject(t, c.source, "-Iearly", "-I", "late")
			p.put("late/nested/outer.h", `#include "a.h"`)
			p.put(c.old, "old")
			p.requireNew("old")
			p.put(c.shadow, "new")
			p.requireNew("new")
			require.NoError(t, os.Remove(c.shadow))
			text, _ := p.build()
			require.Equal(t, "old", text)
		})
	}
}

func TestAHeaderThatAnotherSourceReadIsWatchedAlike(t *testing.T) {
	p := newProject(t, `#include "outer.h"`, "-Ilate")
	p.put("outer.h", `#include "inner.h"`)
	p.put("late/inner.h", "late")
	p.requireNew("late")
	p.Sources[0].Text += "\n"
	p.requireNew("late")
	p.put("inner.h", "early")
	p.requireNew("early")
}

func TestWorkingFolderMattersOnlyWhereItIsRead(t *testing.T) {
	p := newProject(t, "#include <a.h>", "-I../include")
	root := t.TempDir()
	for _, name := range []string{"one", "two"} {
		p.put(filepath.Join(root, name, "include/a.h"), name)
		p.put(filepath.Join(root, name, "work/file"), "")
		t.Chdir(filepath.Join(root, name, "work"))
		p.requireNew(name)
	}
	t.Chdir(filepath.Join(root, "one/work"))
	p.requireHit("one")

	p.Sources[0].Text, p.Options = `#include "a.h"`, []string{"-I" + filepath.Join(root, "two/include")}
	p.requireNew("two")
	t.Chdir(t.TempDir())
	p.requireHit("two")
	p.put("a.h", "here")
	p.requireNew("here")
}

func TestChangeDuringTheCompileIsNotLost(t *testing.T) {
	for name, change := range map[string]func(p *project){
		"edit":   func(p *project) { p.put("v1/a.h", "new") },
		"shadow": func(p *project) { p.put("a.h", "new") },
		"link": func(p *project) {
			require.NoError(p, errors.Join(os.Remove("current"), os.Symlink("v2", "current")))
		},
		"rename": func(p *project) {
			require.NoError(p, errors.Join(os.Rename("v1", "v0"), os.Rename("v2", "v1")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, `#include "a.h"`, "-Icurrent")
			p.put("v1/a.h", "old")
			p.put("v2/a.h", "new")
			require.NoError(t, os.Symlink("v1", "current"))
			p.output = func(text string) string { change(p); return text }
			p.build()
			p.output = strings.TrimSpace
			p.requireNew("new")
		})
	}
}

func TestWhatCannotBeTrackedIsNotCached(t *testing.T) {
	p := newProject(t, "N", "@options")
	for _, value := range []string{"1", "2"} {
		p.put("options", "-DN="+value)
		text, _ := p.build()
		require.Equal(t, value, text)
	}
	p = newProject(t, "#define H <a.h>\n#if __has_include(H)\nyes\n#endif", "-I.")
	p.build()
	p.put("a.h", "")
	text, _ := p.build()
	require.Equal(t, "yes", text)
}

func TestCodeMadeDespiteARefusalStaysInItsSandbox(t *testing.T) {
	p := newProject(t, "wide")
	narrow := p.Request
	narrow.Sandbox = "narrow"
	for _, want := range []bool{false, true} {
		_, cached, err := p.Do(t.Context(), narrow, func() (run.Output, error) { return run.Output{SandboxOnly: true}, nil })
		require.NoError(t, err)
		require.Equal(t, want, cached)
	}
	p.requireNew("wide")
}

func TestCorruptEntryIsRebuilt(t *testing.T) {
	p := newProject(t, "code")
	p.requireNew("code")
	files, err := p.files()
	require.NoError(t, err)
	path := filepath.Join(p.dir, files[0].Name())
	good, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, bad := range []string{"", string(good[:len(good)/2]), strings.Replace(string(good), "code", "evil", 1)} {
		p.put(path, bad)
		p.put(filepath.Join(p.dir, ledgerName), "garbage")
		p.requireNew("code")
	}
}

func TestUnwritableCacheStillCompiles(t *testing.T) {
	p := newProject(t, "code")
	p.Cache = In(filepath.Join(os.DevNull, "cache"))
	text, cached := p.build()
	require.Equal(t, "code", text)
	require.False(t, cached)
}

func image(bytes int) func() (run.Output, error) {
	return func() (run.Output, error) { return run.Output{Image: make([]byte, bytes)}, nil }
}

func numbered(n int) Request { return Request{Compiler: fmt.Sprint(n)} }

func TestSizeIsBoundedAndTheLeastRecentlyUsedGo(t *testing.T) {
	t.Setenv("LOADER_CACHE_LIMIT", "200KiB")
	c := In(t.TempDir())
	for i := 1; i <= 40; i++ {
		_, cached, err := c.Do(t.Context(), numbered(0), image(10_000))
		require.NoError(t, err)
		require.Equal(t, i > 1, cached, "the entry in constant use was evicted")
		_, _, err = c.Do(t.Context(), numbered(i), image(10_000+i%20/19*300_000))
		require.NoError(t, err)

		files, err := c.files()
		require.NoError(t, err)
		require.LessOrEqual(t, usageOf(files).Bytes, int64(200<<10))
		for _, file := range files {
			require.NoError(t, os.Chtimes(filepath.Join(c.dir, file.Name()), time.Time{}, file.ModTime().Add(-time.Hour)))
		}
	}
}

func TestCleanRemovesOnlyWhatIsOurs(t *testing.T) {
	p := newProject(t, "code")
	p.requireNew("code")
	others := []string{filepath.Join(p.dir, "notes.txt"), filepath.Join(p.dir, "..", strings.Repeat("a", 64))}
	for _, path := range others {
		p.put(path, "mine")
	}
	removed, err := p.Clean()
	require.NoError(t, err)
	require.Equal(t, 1, removed.Entries)
	for _, path := range others {
		require.FileExists(t, path)
	}
	p.requireNew("code")
}

func TestEqualCompilesAreDoneOnceAndOthersOverlap(t *testing.T) {
	const kinds = 8
	c := In(t.TempDir())
	var compiles atomic.Int32
	allRunning := make(chan struct{})
	var callers sync.WaitGroup
	for i := range 4 * kinds {
		callers.Go(func() {
			output, _, err := c.Do(t.Context(), numbered(i%kinds), func() (run.Output, error) {
				if compiles.Add(1) == kinds {
					close(allRunning)
				}
				select {
				case <-allRunning:
					return image(i % kinds)()
				case <-time.After(20 * time.Second):
					return run.Output{}, errors.New("the compiles did not overlap")
				}
			})
			assert.NoError(t, err)
			assert.Len(t, output.Image, i%kinds)
		})
	}
	callers.Wait()
	require.EqualValues(t, kinds, compiles.Load())
}

func TestAnotherProcessSharesEntriesAndMayBeKilled(t *testing.T) {
	if dir := os.Getenv("TEST_CACHE"); dir != "" {
		_, _, _ = In(dir).Do(t.Context(), numbered(1), image(1))
		_, _, _ = In(dir).Do(t.Context(), numbered(2), func() (run.Output, error) {
			fmt.Println("compiling")
			time.Sleep(20 * time.Second)
			return run.Output{}, nil
		})
		return
	}
	dir := t.TempDir()
	other := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	other.Env = append(os.Environ(), "TEST_CACHE="+dir)
	stdout, err := other.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, other.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)

	_, cached, err := In(dir).Do(t.Context(), numbered(1), image(1))
	require.NoError(t, err)
	require.True(t, cached)
	impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, _, err = In(dir).Do(impatient, numbered(2), image(2))
	require.ErrorIs(t, err, context.DeadlineExceeded)

	require.NoError(t, other.Process.Kill())
	require.Error(t, other.Wait())
	output, _, err := In(dir).Do(t.Context(), numbered(2), image(2))
	require.NoError(t, err)
	require.Len(t, output.Image, 2)
}
