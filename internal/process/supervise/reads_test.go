package supervise

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/internal/process/sandbox"
)

// newTree makes a folder of files. A file named tool is a script, and any other holds its own name.
func newTree(t *testing.T, names ...string) string {
	t.Helper()
	root := t.TempDir()
	for _, name := range names {
		text := name
		if filepath.Base(name) == "tool" {
			text = "#!/bin/sh\necho " + name
		}
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o700))
	}
	return root
}

func shellIn(t *testing.T, dir, script string) {
	t.Helper()
	command := exec.Command("/bin/sh", "-ec", script)
	command.Dir = dir
	log, err := command.CombinedOutput()
	require.NoError(t, err, "%s", log)
}

func in(dir string) func(*Spec) { return func(spec *Spec) { spec.Dir = dir } }

func (p *Process) assertReads(t *testing.T, want string, paths ...string) {
	t.Helper()
	for _, path := range paths {
		assert.Equal(t, want, p.must(t, "try_read "+path), path)
	}
}

func TestHiddenFilesAreClosed(t *testing.T) {
	project := newTree(t, "data", "_env", "sub/data", ".env", ".git/config", "sub/.ssh/key", ".venv/include/a.h", ".venv/include/.b", ".cache/.c")
	shellIn(t, project, "ln -s .env link; ln -s sub/.ssh keys; cp /bin/cat .git/cat")
	other := newTree(t, "data", ".env")
	p := confined(t, sandbox.Policy{Folders: []string{other, project + "/.venv/include"}, Read: []string{project + "/.cache"}}, in(project))

	p.assertReads(t, allowed, "data", "sub/data", ".git/../data", other+"/data", ".venv/include/a.h", ".cache/.c", "/proc/self/cwd/data")
	assert.Empty(t, p.Hint())
	p.assertReads(t, denied, ".git", ".git/config", "sub/.ssh/key", "link", "keys/key", other+"/.env", ".venv/include/.b",
		"/proc/self/cwd/.env", "/proc/self/root"+project+"/.env", ".env")
	assert.Contains(t, p.Hint(), "--allow-read "+project+"/.env")
	for _, probe := range []string{"try_reopen", "try_openat2"} {
		assert.NotEqual(t, allowed, p.must(t, probe+" .env"), probe)
	}
	assert.Contains(t, p.must(t, "shell ln .env ~/copy"), "exit status")
	assert.Contains(t, p.must(t, "shell .git/cat data"), "exit status")
	assert.Equal(t, "0", p.must(t, "race_for_hidden "+p.child.Scratch))
}

func TestOpensLeftToTheKernelReachNothingHidden(t *testing.T) {
	project := newTree(t, "_env", ".env", "tool", "want")
	whole := newTree(t, "_env", "other")
	shellIn(t, project, "ln -sf "+whole+"/_env _env; ln -s "+project+"/tool "+whole+"/link")
	policy := sandbox.Policy{NoPrograms: true, Read: []string{whole}, Deny: []string{project + "/want"}}
	p := confined(t, policy, in(project))
	p.assertReads(t, allowed, "tool", "_env", whole+"/link", "/proc/self/status")
	p.assertReads(t, denied, ".env", "want", fmt.Sprintf("/proc/%d/cmdline", os.Getpid()))
	assert.Contains(t, p.Hint(), "--allow-read "+project+"/.env")
	assert.Equal(t, "0", p.must(t, "race_for_hidden "+p.child.Scratch))

	// Landlock would allow each of these with its folder.
	shellIn(t, project, "ln want "+whole+"/hard")
	confined(t, policy, in(project)).assertReads(t, denied, whole+"/hard")
	policy.Deny = []string{whole + "/other"}
	confined(t, policy, in(project)).assertReads(t, denied, whole+"/other")
}

func TestProgramsInTheWorkingFolderRun(t *testing.T) {
	project := newTree(t, "data", "a/b/tool")
	shellIn(t, project, "cp /bin/cat a/cat; cp "+probes+" a/libnear.so")
	p := confined(t, sandbox.Policy{}, in(project))
	assert.Equal(t, "a/b/tool\ndatab\ncat\nlibnear.so\n<nil>", p.must(t, "shell a/b/tool && a/cat data && ls a"))
	assert.Equal(t, allowed, p.must(t, "try_dlopen a/libnear.so"))
	assert.Empty(t, p.Hint())
}

func TestOpensForReadingBehaveAsNative(t *testing.T) {
	p := confined(t, sandbox.Policy{})
	for script, want := range map[string]string{
		"mkfifo a; (sleep 0.05; echo late >a) & cat a":             "late\n",
		"mkfifo b; echo early >b & sleep 0.05; cat b":              "early\n",
		"mkfifo c; : >c & cat c":                                   "",
		"echo piped | cat /dev/stdin":                              "piped\n",
		"echo gone >d; exec 5<d; rm d; cat /dev/fd/5":              "gone\n",
		"flock lock echo locked":                                   "locked\n",
		"cat /proc/self/comm /proc/thread-self/comm /proc/$$/comm": "cat\ncat\nsh\n",
		"grep -qw proc /proc/mounts":                               "",
		"head -c 3 /dev/urandom | wc -c":                           "3\n",
		"echo x >e; chmod 0 e; cat e 2>&- || echo closed":          "closed\n",
	} {
		assert.Equal(t, want+"<nil>", p.must(t, "shell cd; "+script), script)
	}
	assert.Equal(t, allowed, p.must(t, "try_undumpable_read /dev/null"))

	// The reaper opens the file, but /proc/self must never mean the reaper.
	assert.Equal(t, "cat\n<nil>", p.must(t, "shell ln -s /proc/self ~/self; cat ~/self/comm"))
	assert.Equal(t, "piped\n<nil>", p.must(t, "shell echo piped | cat ~/self/fd/0"))
	assert.Equal(t, "<nil>", p.must(t, "shell for fd in $(seq 6 32); do head -c0 ~/self/fd/$fd 2>&- && test ! -e /dev/fd/$fd && echo $fd; done; true"))
	assert.Contains(t, p.must(t, fmt.Sprintf("shell ln -s /proc/%d/cwd ~/host; ls ~/host/", os.Getpid())), "denied")
}

func TestHomeGivesOnlyTheCodeAtItsTop(t *testing.T) {
	home := newTree(t, "x.h", "libx.so.1", "notes", ".hidden.h", ".ssh/key", "work/y.h", "bin/nvcc", "include/cuda.h")
	t.Setenv("HOME", home)
	t.Setenv("CUDA_PATH", home)
	t.Setenv("LD_LIBRARY_PATH", ":.:"+os.Getenv("LD_LIBRARY_PATH"))
	t.Chdir(home)
	shared := newTree(t, "x.h", "notes")
	require.NoError(t, os.Chmod(shared, 0o777|os.ModeSticky))
	p := confined(t, sandbox.Policy{Folders: []string{"/", filepath.Dir(home), shared}})
	p.assertReads(t, allowed, "x.h", "libx.so.1", "include/cuda.h", shared+"/x.h")
	p.assertReads(t, denied, ".", ".hidden.h", ".ssh/key", "work/y.h", shared+"/notes", "notes")
	assert.Contains(t, p.Hint(), "--allow-read "+home+"/notes")
}

func TestAnothersScratchFolderIsClosed(t *testing.T) {
	project := t.TempDir()
	t.Setenv("TMPDIR", project)
	p, other := confined(t, sandbox.Policy{}, in(project)), confined(t, sandbox.Policy{}, in(project))
	assert.Equal(t, "mine\n<nil>", other.must(t, "shell echo mine >~/file; cat ~/file"))
	p.assertReads(t, denied, other.child.Scratch+"/file")
}

func TestDeniedFilesAreClosedByEveryName(t *testing.T) {
	project := newTree(t, "input", "want")
	shellIn(t, project, "ln want hard; ln -s want soft")
	for _, policy := range []sandbox.Policy{{}, {Read: []string{project, project + "/want"}}, {Write: []string{project}}} {
		policy.Deny = []string{project + "/soft"}
		p := confined(t, policy, in(project))
		p.assertReads(t, allowed, "input")
		p.assertReads(t, denied, "want", "hard", "soft")
		assert.NotContains(t, p.Hint(), "--allow-read")

		rules, err := policy.Rules("", project, "")
		require.NoError(t, err)
		assert.Empty(t, rules.ReadRefusal([]string{project + "/input"}))
		assert.Contains(t, rules.ReadRefusal([]string{project + "/hard"}), "what it is checked against")
	}
}
