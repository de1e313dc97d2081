package engine

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
)

// A GPU gets several checks at once, since each spends up to a second idle when
// it faults. Every one of them holds a context of about half a gibibyte.
const (
	maxGPUSeats   = 8
	memoryPerSeat = 4 << 30
)

// station is one device, and the checks that take turns on it.
type station struct {
	config host.Config
	seats  int // checks at once, by default
	pool   *pool
	// target starts a process the first time, so only work that compiles asks for it.
	target func() (driver.Target, error)

	// turn is held exclusively by a check that needs the device to itself.
	turn             sync.RWMutex
	present, arrived atomic.Int64 // checks that share it now, and that ever have
}

func openStations(ctx context.Context, b *batch, options Options) []*station {
	list := sync.OnceValues(func() ([]driver.Info, error) { return host.Devices(ctx, b.config) })
	first := newStation(ctx, b, b.config.Device, options.Jobs, list)
	stations := []*station{first}
	if len(b.checks) == 1 || b.config.Backend == driver.CPU {
		return stations
	}
	if b.launchConfig != nil {
		// Both this and the list wait for the driver to start.
		first.pool.background.Go(func() { _, _ = first.target() })
	}
	devices, _ := list() // if this fails, the checks that need a device will say why
	for _, d := range devices {
		s := first
		if d.Backend == driver.CPU || options.OneDevice && d.Ordinal != first.config.Device {
			continue
		} else if d.Ordinal != first.config.Device {
			s = newStation(ctx, b, d.Ordinal, options.Jobs, list)
			stations = append(stations, s)
		}
		s.seats = gpuSeats(d, b)
		s.pool.fit(cmp.Or(options.Jobs, s.seats))
	}
	return stations
}

func newStation(ctx context.Context, b *batch, ordinal, jobs int, list func() ([]driver.Info, error)) *station {
	s := &station{config: b.config, seats: runtime.GOMAXPROCS(0)}
	s.config.Device = ordinal
	s.pool = newPool(ctx, cmp.Or(jobs, max(s.seats, maxGPUSeats)), s.turn.RLocker(), func() (*host.Process, error) {
		config := *b.launchConfig
		config.Device = ordinal
		began := time.Now()
		process, err := host.OpenProcess(ctx, config)
		config.Logger.Info("opened a device process", "device", ordinal, "took", time.Since(began), "error", err)
		return process, err
	})
	s.target = sync.OnceValues(func() (driver.Target, error) {
		if b.launchConfig != nil {
			return s.pool.target() // the process is needed anyway
		}
		return listedTarget(list, s.config)
	})
	return s
}

func gpuSeats(d driver.Info, b *batch) int {
	seats := min(max(int(d.MemoryBytes/memoryPerSeat), 2), maxGPUSeats)
	if b.launchConfig == nil {
		return min(seats, runtime.GOMAXPROCS(0)) // libraries need cores too
	}
	return seats
}

func listedTarget(list func() ([]driver.Info, error), config host.Config) (driver.Target, error) {
	devices, err := list()
	if err != nil {
		return driver.Target{}, err
	}
	for _, d := range devices {
		if d.Ordinal == config.Device {
			return d.Target, nil
		}
	}
	return driver.Target{}, &driver.UnavailableError{Reason: fmt.Sprintf("there is no device %d", config.Device), Remedy: "`loader devices` lists them"}
}

// seats gives each worker its station. They alternate, so that a few checks spread over all.
func seats(stations []*station, jobs, checks int) []*station {
	if jobs == 0 {
		for _, s := range stations {
			jobs += s.seats
		}
	}
	workers := make([]*station, min(jobs, checks))
	for i := range workers {
		workers[i] = stations[i%len(stations)]
	}
	return workers
}

func (s *station) runs(code driver.Target) bool {
	own, err := s.target()
	return err == nil && own == code
}

// occupy does work on the device, alone if it must be, and reports whether other checks ran beside it.
func (s *station) occupy(alone bool, work func()) (crowded bool) {
	turn := s.turn.RLocker()
	if alone {
		turn = &s.turn
	}
	turn.Lock()
	defer turn.Unlock()
	arrival := s.arrived.Add(1)
	crowded = s.present.Add(1) > 1
	defer s.present.Add(-1)
	work()
	return crowded || s.arrived.Load() != arrival
}
