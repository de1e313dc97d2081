package conformance

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/internal/device/remote"
	"github.com/hiploader/hiploader/internal/device/ring"
)

// sharedFiles are the memory files that this process has with its plugins.
func sharedFiles(t *testing.T) (paths []string, files []os.FileInfo) {
	for _, path := range must(filepath.Glob("/proc/self/fd/*"))(t) {
		target, _ := os.Readlink(path)
		if file, err := os.Stat(path); err == nil && strings.Contains(target, "hiploader-ring") {
			paths, files = append(paths, path), append(files, file)
		}
	}
	return paths, files
}

// withSharedFile opens a CPU device, and the memory that its plugin can write.
func withSharedFile(t *testing.T, checked bool) (*hip.Device, *os.File) {
	_, others := sharedFiles(t)
	dev := isolated(t, host.Config{Backend: hip.CPU, Checked: checked, NoSpare: true})
	paths, files := sharedFiles(t)
	own := slices.IndexFunc(files, func(file os.FileInfo) bool {
		return !slices.ContainsFunc(others, func(other os.FileInfo) bool { return os.SameFile(file, other) })
	})
	file := must(os.OpenFile(paths[own], os.O_RDWR, 0))(t)
	t.Cleanup(func() { require.NoError(t, file.Close()) })
	return dev, file
}

func TestGarbageInTheSharedMemoryNeitherCrashesNorHangsTheHost(t *testing.T) {
	// The words of the queue, the first slots, the commands, the mailbox and its message, and the first pinned pages.
	places := []int64{0, 128, 256, 384, 512, answerSlot, answerSlot + 64, ring.ControlBytes, requestSlot, requestSlot + 64, remote.MappedBytes}
	random := rand.New(rand.NewPCG(2, 3))
	for round := range 2 * len(places) * max(*stressFaults/4, 1) {
		t.Run("round", func(t *testing.T) {
			dev, file := withSharedFile(t, random.IntN(2) == 0)
			code := must(dev.Compile(t.Context(), hip.Program{Source: basics}))(t)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			require.NoError(t, job(ctx, dev, code, random))
			time.Sleep(2 * time.Millisecond) // the plugin falls asleep

			garbage := make([]byte, 8<<random.IntN(8))
			if round/len(places)%2 == 1 {
				garbage = noise(len(garbage))
			}
			must(file.WriteAt(garbage, places[round%len(places)]))(t)
			faults := 0
			for range 3 { // garbage is found only when it is in the way
				if err := job(ctx, dev, code, random); err != nil {
					require.True(t, byAFault(err), "%v", err)
					faults++
				}
			}
			require.NoError(t, ctx.Err())
			require.LessOrEqual(t, faults, 1)
		})
	}
}
