package engine

import (
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/engine/plugin"
)

func poolOfFour(start func(plugin.Spec) (*plugin.Process, error)) (*pool, plugin.Spec) {
	p, spec := newPool(start, new(sync.RWMutex).RLocker(), nil), Config{Backend: driver.CPU}.Spec()
	for range 4 {
		p.addSlot()
	}
	spec.HostDrivesDevice = true
	return p, spec
}

// On a cluster a GPU is often set to allow one process only.
func TestADeviceThatAllowsOneProcess(t *testing.T) {
	var opening sync.Mutex
	var holder int
	p, spec := poolOfFour(func(spec plugin.Spec) (*plugin.Process, error) {
		opening.Lock()
		defer opening.Unlock()
		if holder != 0 && syscall.Kill(holder, 0) == nil {
			return nil, errors.New("the device is busy")
		}
		process, err := plugin.Start(t.Context(), spec)
		if err == nil {
			holder = process.Pid()
		}
		return process, err
	})
	defer p.close()

	var checks sync.WaitGroup
	for worker := range 4 {
		checks.Go(func() {
			for range 3 {
				needFresh := worker%2 == 0
				process, err := p.take(t.Context(), spec, needFresh)
				if assert.NoError(t, err) {
					assert.False(t, process.history != nil && needFresh)
					process.history = []*Check{{}}
					p.keep(process)
				}
			}
		})
	}
	checks.Wait()
}

// If the check that has just given a process back could take it again, the others would start their own.
func TestAFreedProcessGoesToTheLongestWaiter(t *testing.T) {
	p, spec := poolOfFour(func(spec plugin.Spec) (*plugin.Process, error) { return plugin.Start(t.Context(), spec) })
	defer p.close()
	p.limit = 1
	process, err := p.take(t.Context(), spec, true)
	require.NoError(t, err)
	waiter := &request{key: process.key, answer: make(chan *pooled, 1)}
	p.update(func() { p.waiting = append(p.waiting, waiter) })
	p.keep(process)
	assert.Empty(t, p.idle)
	p.keep(<-waiter.answer)
}

// A warm process serves each of many short checks within reuseWait, and would be left to run them all.
func TestALastingQueueGetsAnotherProcess(t *testing.T) {
	p, spec := poolOfFour(func(spec plugin.Spec) (*plugin.Process, error) { return plugin.Start(t.Context(), spec) })
	defer p.close()
	busy, err := p.take(t.Context(), spec, true)
	require.NoError(t, err)
	defer p.keep(busy)

	waiter := &request{spec: spec, key: busy.key, answer: make(chan *pooled, 1)}
	p.update(func() { p.waiting, p.backlogSince = append(p.waiting, waiter), time.Now().Add(time.Hour) })
	p.background.Wait()
	require.Empty(t, waiter.answer)
	p.update(func() { p.backlogSince = time.Now().Add(-2 * backlogWait) })
	p.background.Wait()
	require.Len(t, waiter.answer, 1)
	p.keep(<-waiter.answer)
}

func TestTheLatestUsedProcessIsTakenFirst(t *testing.T) {
	p, spec := poolOfFour(nil)
	older, latest := &pooled{key: keyOf(spec), history: []*Check{{}}}, &pooled{key: keyOf(spec), history: []*Check{{}}}
	for _, process := range []*pooled{older, latest, {key: keyOf(spec)}} {
		p.keep(process)
	}
	taken, err := p.take(t.Context(), spec, false)
	require.NoError(t, err)
	assert.Same(t, latest, taken)
}

func TestADeviceThatNeverOpens(t *testing.T) {
	broken := errors.New("no driver")
	p, spec := poolOfFour(func(plugin.Spec) (*plugin.Process, error) { return nil, broken })
	defer p.close()
	var checks sync.WaitGroup
	for range 4 {
		checks.Go(func() {
			_, err := p.take(t.Context(), spec, true)
			assert.ErrorIs(t, err, broken)
		})
	}
	checks.Wait()
}

func TestAnExpectedProcessStartsBeforeItIsAskedFor(t *testing.T) {
	for _, exclusive := range []bool{false, true} {
		var starts atomic.Int32
		p := newPool(func(spec plugin.Spec) (*plugin.Process, error) {
			starts.Add(1)
			return plugin.Start(t.Context(), spec)
		}, new(sync.RWMutex).RLocker(), func() bool { return exclusive })
		spec := Config{Backend: driver.CPU}.Spec()
		stop := p.expect(spec)
		p.background.Wait()
		stop()
		assert.Equal(t, exclusive, starts.Load() == 0)

		process, err := p.take(t.Context(), spec, true)
		require.NoError(t, err)
		p.discard(process)
		p.close()
		assert.EqualValues(t, 1, starts.Load())
	}
}
