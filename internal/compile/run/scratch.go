// Package run is the one way to run a compiler: in a process of its own, with
// a bounded log, leaving neither a process nor a file behind.
package run

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// janitorScript outlives a caller that is killed. Its input ends when the
// caller does; a compiler may be creating a file just then, hence the retry.
const janitorScript = `read line; rm -rf -- "$1" || rm -rf -- "$1"; kill -s KILL 0`

// Scratch is a temporary folder, and the process group that works in it.
type Scratch struct {
	Dir string

	janitor *exec.Cmd // leads the group
	closed  func() error
}

// NewScratch makes an empty folder, which lasts until Close or the end of this process.
func NewScratch() (*Scratch, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, "hiploader-compile-")
	if err != nil {
		return nil, fmt.Errorf("the compiler needs a temporary folder (set TMPDIR): %w", err)
	}
	s := &Scratch{Dir: dir, janitor: exec.Command("/bin/sh", "-c", janitorScript, "janitor", dir)}
	s.janitor.Env = []string{}
	s.janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err = s.janitor.StdinPipe(); err == nil {
		err = s.janitor.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	s.closed = sync.OnceValue(func() error {
		_ = s.kill()
		_ = s.janitor.Wait() // reports the kill
		return os.RemoveAll(dir)
	})
	return s, nil
}

// Path is that of a file in the folder.
func (s *Scratch) Path(name string) string { return filepath.Join(s.Dir, name) }

// Write makes a file in the folder, with its parents, and returns its path.
func (s *Scratch) Write(name, text string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("%q must be a relative name that stays within its folder", name)
	}
	path := s.Path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, []byte(text), 0o600)
}

// Unnamed returns a function that takes the names of the folder, and of one
// within it, out of the paths in a text.
func (s *Scratch) Unnamed(within string) func(text string) string {
	return func(text string) string {
		return strings.ReplaceAll(strings.ReplaceAll(text, within+"/", ""), s.Dir+"/", "")
	}
}

// Close ends whatever still runs, and removes the folder.
func (s *Scratch) Close() error { return s.closed() }

func (s *Scratch) kill() error { return syscall.Kill(-s.janitor.Process.Pid, syscall.SIGKILL) }
