package engine

import (
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
)

// On a cluster a GPU is often set to allow one process only.
func TestADeviceThatAllowsOneProcess(t *testing.T) {
	var opening sync.Mutex
	var holder int
	p := newPool(t.Context(), 4, new(sync.RWMutex).RLocker(), func() (*host.Process, error) {
		opening.Lock()
		defer opening.Unlock()
		if holder != 0 && syscall.Kill(holder, 0) == nil {
			return nil, errors.New("the device is busy")
		}
		process, err := host.OpenProcess(t.Context(), host.Config{Backend: driver.CPU})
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
				process, used, err := p.take(needFresh)
				if assert.NoError(t, err) {
					assert.False(t, used && needFresh)
					p.give(process)
				}
			}
		})
	}
	checks.Wait()
}

func TestADeviceThatNeverOpens(t *testing.T) {
	broken := errors.New("no driver")
	p := newPool(t.Context(), 4, new(sync.RWMutex).RLocker(), func() (*host.Process, error) { return nil, broken })
	defer p.close()
	var checks sync.WaitGroup
	var refused atomic.Int32
	for range 4 {
		checks.Go(func() {
			if _, _, err := p.take(true); errors.Is(err, broken) {
				refused.Add(1)
			}
		})
	}
	checks.Wait()
	assert.EqualValues(t, 4, refused.Load())
}
