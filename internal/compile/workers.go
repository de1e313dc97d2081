package compile

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/process/supervise"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// maxJobs bounds what a compiler library can leak in one worker.
const maxJobs = 500

// unreadFile matches what g++, clang++ and NVRTC say of a file that they may not read.
var unreadFile = lazy.Regexp(`Permission denied|open source file`)

// Workers keeps worker processes between compiles, with their compiler loaded and
// its headers precompiled. A worker serves only jobs with its own reads and limits.
// The zero value is ready for use from any goroutine; a nil one keeps none.
type Workers struct {
	mu     sync.Mutex
	idle   []idleWorker // the last was used most recently
	ending sync.WaitGroup
}

type idleWorker struct {
	*worker
	key string
}

// canShareWorker leaves out options that could run a program or write a file, and so change a later compile.
func (j job) canShareWorker() bool {
	return j.hasPlainOptions() && (j.Target.Backend == driver.CPU || j.Target.Backend == driver.NVIDIA && j.Program != nil)
}

// resolvedReads describes what a worker started now could read. A worker keeps the folders and files that it
// started with, though their paths may since have come to lead to others.
func resolvedReads(command supervise.Command) string {
	workDir, _ := os.Getwd()                                     // if it is gone, it grants nothing
	rules, _ := command.Sandbox.Rules(command.Path, workDir, "") // Start reports the error
	paths := []string{"."}
	if rules != nil {
		paths = slices.Concat(paths, rules.Read, rules.Folders)
	}
	ids := make([][2]uint64, len(paths))
	for i, path := range paths {
		if info := (unix.Stat_t{}); unix.Stat(path, &info) == nil {
			ids[i] = [2]uint64{info.Dev, info.Ino}
		}
	}
	return fmt.Sprintf("%q %#v %v", workDir, rules, ids)
}

func (ws *Workers) run(ctx context.Context, command supervise.Command, j job) (r reply, o outcome, err error) {
	var key string
	share := ws != nil && j.canShareWorker()
	if share {
		key = fmt.Sprintf("%#v %v %q %s", command, j.Target, os.Environ(), resolvedReads(command))
	}
	for retry := false; ; retry = true {
		var w *worker
		if share && !retry {
			w = ws.take(key)
		}
		if w == nil {
			running, err := command.Start()
			if err != nil {
				return r, o, fmt.Errorf("cannot run the compiler: %w", err)
			}
			w = &worker{Running: running}
		}
		var alive bool
		if r, o, alive, err = w.do(ctx, j, share && w.jobs < maxJobs); alive {
			ws.keep(idleWorker{w, key})
		}
		// Where the sandbox has no listener, a worker can read only the files that were there when it started.
		unread := r.Failure != nil && unreadFile().MatchString(r.Failure.Log)
		// What earlier jobs left may have crashed it, or used up a limit.
		if failed := unread || err != nil || o.Exceeded != nil || o.Status != 0; !failed || w.jobs == 1 || ctx.Err() != nil {
			return r, o, err
		}
	}
}

func (ws *Workers) take(key string) *worker {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for i, w := range slices.Backward(ws.idle) {
		if w.key == key {
			ws.idle = slices.Delete(ws.idle, i, i+1)
			return w.worker
		}
	}
	return nil
}

func (ws *Workers) keep(w idleWorker) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.idle = append(ws.idle, w)
	ws.trim(runtime.GOMAXPROCS(0))
}

// trim ends the workers that were used least recently.
func (ws *Workers) trim(most int) {
	for ; len(ws.idle) > most; ws.idle = ws.idle[1:] {
		w := ws.idle[0]
		ws.ending.Go(func() {
			w.Kill()
			_, _ = w.Wait() // its jobs have their results
		})
	}
}

// Close ends every worker. No compile may be running.
func (ws *Workers) Close() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.trim(0)
	ws.ending.Wait()
}
