package capi

import (
	"cmp"
	"sync/atomic"

	"github.com/hiploader/hiploader/hip/driver"
)

// settings are preferences that change no result, and that programs read back.
type settings struct {
	deviceFlags, cacheConfig, bankConfig atomic.Uint32
	limits                               [3]atomic.Uint64 // zero until set
	releaseThreshold                     atomic.Uint64
}

const (
	allDeviceFlags = 0x1f
	maxCacheConfig = 3
	maxBankConfig  = 2
)

// setting gives the entry points that set and get a value.
func setting(value *atomic.Uint32, most uint32) (set func(uint32) error, get func(*uint32) error) {
	set = func(to uint32) error {
		if to > most {
			return driver.InvalidValue
		}
		value.Store(to)
		return nil
	}
	return set, func(out *uint32) error { return put(out, value.Load()) }
}

const limitStack = 0

// defaultLimits are a thread's stack, printf's buffer and malloc's heap. Only the first is a real bound.
var defaultLimits = [...]uint64{threadStackBytes, 1 << 20, 8 << 20}

const threadStackBytes = 512 << 10 // as on a GPU

func (s *settings) setLimit(limit uint32, bytes uint64) error {
	switch {
	case limit >= uint32(len(s.limits)):
		return unsupportedLimit
	case limit == limitStack && bytes > threadStackBytes:
		return driver.InvalidValue
	}
	s.limits[limit].Store(bytes)
	return nil
}

func (s *settings) getLimit(out *uint64, limit uint32) error {
	if limit >= uint32(len(s.limits)) {
		return unsupportedLimit
	}
	return put(out, cmp.Or(s.limits[limit].Load(), defaultLimits[limit]))
}
