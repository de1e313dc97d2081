package faults

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/procfs"
)

var soakCalls = flag.Int("soak", 200, "how many calls and launches TestSoak makes")

// footprint is what the host and its reaper hold.
type footprint struct{ descriptors, goroutines, processes, folders, heapKiB, residentKiB int }

func measure(t *testing.T) footprint {
	debug.FreeOSMemory()
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	folders, err := os.ReadDir(os.TempDir())
	require.NoError(t, err)
	f := footprint{goroutines: runtime.NumGoroutine(), folders: len(folders), heapKiB: int(heap.HeapAlloc >> 10)}
	self := os.Getpid()
	for _, pid := range procfs.Processes() {
		branch := procfs.Branch(self, pid)
		if branch != 0 {
			f.processes++
		}
		if pid == self || pid == branch {
			f.descriptors += len(procfs.Descriptors(pid))
			f.residentKiB += int(procfs.ReadTable(fmt.Sprintf("/proc/%d/status", pid)).Number("RssAnon") >> 10)
		}
	}
	return f
}

// within allows for the collector's slack.
func (f footprint) within(before footprint) bool {
	return f.descriptors <= before.descriptors && f.goroutines <= before.goroutines && f.processes <= before.processes &&
		f.folders <= before.folders && f.heapKiB <= before.heapKiB+2<<10 && f.residentKiB <= before.residentKiB+32<<10
}

// mix draws trials so that a third are healthy, and few are the slow ones.
type mix struct{ healthy, quick, slow []trial }

func (m *mix) add(want verdict, run trial) {
	switch want.kind {
	case "":
		m.healthy = append(m.healthy, run)
	case driver.Timeout, driver.MemoryExhausted:
		m.slow = append(m.slow, run)
	default:
		m.quick = append(m.quick, run)
	}
}

func (m *mix) draw(random *rand.Rand) trial {
	from := m.quick
	if percent := random.IntN(100); percent < 3 {
		from = m.slow
	} else if percent < 36 {
		from = m.healthy
	}
	return from[random.IntN(len(from))]
}

func TestSoak(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	t.Setenv("LOADER_BACKEND", string(driver.CPU))
	dev := open(t, config())
	var calls, launches mix
	for _, name := range slices.Sorted(maps.Keys(libraries)) {
		calls.add(libraries[name], libraryTrial(t, name, dev))
	}
	for _, name := range slices.Sorted(maps.Keys(kernels)) {
		launches.add(kernels[name].verdict, kernelTrial(t, name, dev))
	}

	// The device's launches take turns, beside three workers that call libraries.
	workers := []*mix{&launches, &calls, &calls, &calls}
	run := func(total int, seed uint64) {
		var group errgroup.Group
		for worker, trials := range workers {
			group.Go(func() error {
				random := rand.New(rand.NewPCG(seed, uint64(worker)))
				for range total / len(workers) {
					if step, right := trials.draw(random)(t); !right {
						return fmt.Errorf("wrong verdict: %+v", step)
					}
				}
				return nil
			})
		}
		require.NoError(t, group.Wait())
		launches.healthy[0](t) // leaves the device in the same state each time
	}

	for _, trial := range slices.Concat(calls.healthy, calls.quick, calls.slow) {
		trial(t) // fills the reaper's cache of system libraries
	}
	run(40, 1)
	time.Sleep(time.Second) // for the spare to start
	before, began := measure(t), time.Now()
	run(*soakCalls, 2)
	t.Logf("%d calls and launches in %v", *soakCalls, time.Since(began).Round(time.Second))
	after := measure(t)
	for end := time.Now().Add(10 * time.Second); !after.within(before) && time.Now().Before(end); after = measure(t) {
		time.Sleep(100 * time.Millisecond) // the last processes are removed in the background
	}
	t.Logf("before %+v\nafter  %+v", before, after)
	assert.True(t, after.within(before), "something has leaked")
}
