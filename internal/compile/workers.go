package compile

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/process/supervise"
)

// maxJobs bounds what a compiler library can leak in one worker.
const maxJobs = 500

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

func (ws *Workers) run(ctx context.Context, command supervise.Command, j job) (r reply, o outcome, err error) {
	workDir, _ := os.Getwd() // if it is gone, it grants nothing
	key := fmt.Sprintf("%#v %q %v %q", command, workDir, j.Target, os.Environ())
	share := ws != nil && j.canShareWorker()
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
		// What earlier jobs left may have crashed it, or used up a limit.
		if failed := err != nil || o.Exceeded != nil || o.Status != 0; !failed || w.jobs == 1 || ctx.Err() != nil {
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
