package timing

import (
	"cmp"
	"context"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/device/hooks"
)

// Filling this much memory flushes a cache of unknown size. A GPU gets what Triton's do_bench gives it.
const (
	gpuFlushBytes = 256 << 20
	cpuFlushBytes = 64 << 20
)

// Filling this much of the host's memory takes about 100 us from a GPU, and 10 us on the CPU device.
const (
	gpuDelayBytes = 4 << 20
	cpuDelayBytes = 128 << 10
)

// leadIn is the work that is queued just ahead of a timed run. The device is still busy with it
// while the host queues the run between its two events, so the host's latency falls outside them.
// It is the fill that flushes the cache or, for a warm cache, a slow fill of the host's memory.
type leadIn struct {
	host   *hip.HostBuffer[byte] // nil unless the cache stays warm
	device *hip.Buffer[byte]
	slow   *hip.Buffer[byte] // host, as the device reaches it
}

func newLeadIn(ctx context.Context, dev *hip.Device, warmCache bool) (l *leadIn, err error) {
	flush, delay := min(gpuFlushBytes, int(dev.Info().MemoryBytes/8)), gpuDelayBytes
	if dev.Info().Backend == hip.CPU {
		flush, delay = cpuFlushBytes, cpuDelayBytes
	} else if cache := dev.Info().CacheBytes; cache > 0 {
		flush = 2 * cache
	}
	l = &leadIn{}
	if warmCache {
		if l.host, err = hip.AllocHost[byte](ctx, dev, delay); err != nil {
			return nil, err
		}
		// A run that follows a write to the host's memory would wait for that to be flushed.
		l.slow, flush = hooks.Borrow(dev, l.host.Ptr(), delay).(*hip.Buffer[byte]), 1<<10
	}
	if l.device, err = hip.Alloc[byte](ctx, dev, flush); err != nil {
		return nil, cmp.Or(err, l.host.Free(ctx))
	}
	return l, nil
}

func (l *leadIn) queue(times int) (err error) {
	const value = 1 // the CPU device writes zeros past its cache
	for range times {
		if l.slow != nil {
			err = cmp.Or(err, l.slow.Fill(value))
		}
		err = cmp.Or(err, l.device.Fill(value))
	}
	return err
}

func (l *leadIn) free(ctx context.Context) error { return cmp.Or(l.device.Free(), l.host.Free(ctx)) }
