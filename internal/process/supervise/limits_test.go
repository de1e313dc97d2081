package supervise

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/process/sandbox"
)

func TestMemoryLimitCoversFiles(t *testing.T) {
	limit := func(spec *Spec) { spec.MemoryLimit = 96 << 20 }
	for _, probe := range []string{"fill_memfd", "fill_mapped_memfds", "fill_sockets"} {
		assert.Equal(t, driver.MemoryExhausted, start(t, limit).mustFault(t, probe).Kind, probe)
	}
	t.Run("scratch folder on a tmpfs", func(t *testing.T) {
		if shm := (unix.Statfs_t{}); unix.Statfs("/dev/shm", &shm) != nil || int64(shm.Bavail)*shm.Bsize < 256<<20 {
			t.Skip("/dev/shm is too small")
		}
		t.Setenv("TMPDIR", "/dev/shm")
		assert.Equal(t, driver.MemoryExhausted, start(t, limit).mustFault(t, "shell head -c 128M /dev/zero >~/file; sleep 20").Kind)
	})
}

func TestScratchLimit(t *testing.T) {
	limit := func(spec *Spec) { spec.ScratchLimit = 16 << 20 }
	for _, request := range []string{
		"fill_tmpfile",
		"shell mkdir ~/a; head -c 32M /dev/zero >~/a/file; sleep 20",
		"shell mkdir -m 300 ~/a; head -c 32M /dev/zero >~/a/file; sleep 20",
		"shell cd; seq 5000 | xargs touch; sleep 20",
	} {
		fault := start(t, limit).mustFault(t, request)
		assert.Equal(t, driver.ScratchExhausted, fault.Kind, request)
		assert.Contains(t, fault.Message, "used more than 16 MiB of scratch space (raise the limit with --scratch)")
	}
	assert.Equal(t, "<nil>", start(t, limit).must(t, "shell cd; truncate -s 1G sparse; head -c 10M /dev/zero >file; ln file again; exec 5>>file; sleep 0.2"))
}

func TestProcessLimit(t *testing.T) {
	limit := func(spec *Spec) { spec.ProcessLimit = 16 }
	for _, off := range []bool{false, true} {
		p := confined(t, sandbox.Policy{Off: off}, limit)
		assert.Equal(t, allowed, p.must(t, "start_threads"))
		assert.Equal(t, "<nil>", p.must(t, "shell for i in $(seq 40); do /bin/true; done"))
		fault := p.mustFault(t, "fork_bomb")
		assert.Equal(t, driver.TooManyProcesses, fault.Kind)
		assert.Contains(t, fault.Message, "used more than 16 processes (raise the limit with --processes)")
		if !off && os.Getenv("CI") == "true" { // where tracing is sure to be allowed
			assert.Less(t, strings.Count(fault.Output, "."), 64, "forks are counted as they happen")
		}
	}
}

// The cgroup's files are stand-ins, which only the reaper sees.
func TestTheCgroupsMemoryLimit(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("mounting needs root")
	}
	files := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(files, "memory"), 0o755))
	set := func(text string, names ...string) {
		for _, name := range names {
			require.NoError(t, os.WriteFile(filepath.Join(files, name), []byte(text), 0o644))
		}
	}
	set(fmt.Sprintln(120<<20), "memory.max", "memory/memory.limit_in_bytes")
	startReaperUnder(t, func() error {
		if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
			return err
		}
		if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
			return err
		}
		return unix.Mount(files, "/sys/fs/cgroup", "", unix.MS_BIND, "")
	})
	assert.Contains(t, start(t).mustFault(t, "fill_memfd").Message, "used more than 96 MiB of memory")

	assert.Equal(t, driver.Crash, start(t).mustFault(t, "shell kill -9 $PPID").Kind)
	p := start(t)
	set("oom_kill 1\n", "memory.events", "memory/memory.oom_control")
	assert.Equal(t, driver.MemoryExhausted, p.mustFault(t, "shell kill -9 $PPID").Kind)
}
