package capi

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hiploader/hiploader/hip/driver"
)

// handle is what C holds in place of a pointer. None is reused, so a stale one
// is detected. Its top bits tell it from any real address.
type handle uintptr

const handleTag handle = 1 << 62

var handlesMade atomic.Uintptr

func (h handle) isAddress() bool { return h>>62 != handleTag>>62 }

// registry holds the live objects of one kind. Its zero value is empty.
type registry[T any] struct {
	mu   sync.Mutex
	live map[handle]T
}

func (r *registry[T]) add(object T) handle {
	h := handleTag | handle(handlesMade.Add(1))<<4
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.live == nil {
		r.live = map[handle]T{}
	}
	r.live[h] = object
	return h
}

func (r *registry[T]) get(h handle) (T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	object, ok := r.live[h]
	if !ok {
		return object, driver.InvalidHandle
	}
	return object, nil
}

func (r *registry[T]) remove(h handle) (T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	object, ok := r.live[h]
	if !ok {
		return object, driver.InvalidHandle
	}
	delete(r.live, h)
	return object, nil
}

func (r *registry[T]) handles() []handle {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.live))
}
