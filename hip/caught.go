package hip

import (
	"slices"
	"sync"
)

// maxNotes bounds the notes that a device keeps for a program which never takes them.
const maxNotes = 64

// inbox holds what checked mode has found, until a caller takes it. It has its own lock, since checked mode
// adds to it while Device.mu may be held.
type inbox[T any] struct {
	mu    sync.Mutex
	items []T
}

// add keeps item, unless refuse says otherwise of those that are there.
func (b *inbox[T]) add(item T, refuse func([]T) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !refuse(b.items) {
		b.items = append(b.items, item)
	}
}

// take removes and returns the items that are wanted.
func (b *inbox[T]) take(wanted func(T) bool) (taken []T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.items = slices.DeleteFunc(b.items, func(item T) bool {
		if !wanted(item) {
			return false
		}
		taken = append(taken, item)
		return true
	})
	return taken
}

// TakeNotes returns and forgets what checked mode has found suspect in the launches that have been waited
// for. A kernel gives each note once.
func (d *Device) TakeNotes() []Note { return d.notes.take(func(Note) bool { return true }) }

func (d *Device) addNote(note Note) {
	d.notes.add(note, func(notes []Note) bool { return len(notes) >= maxNotes })
}

// addCaught keeps only the first fault of each stream, since that may have caused the rest.
func (c *connection) addCaught(fault *Fault) {
	c.caught.add(fault, func(faults []*Fault) bool {
		return slices.ContainsFunc(faults, func(f *Fault) bool { return f.Stream == fault.Stream })
	})
}

// takeCaught ends a wait on q, or with nil one on the whole device. It returns the first caught fault of
// the launches that the wait has covered.
func (c *connection) takeCaught(q *queue) error {
	if c.caught == nil {
		return nil
	}
	faults := c.caught.take(func(f *Fault) bool {
		if q == nil || f.Stream == q.handle {
			return true
		}
		defaultQueue := q.stream.dev.defaultStream.queue
		ordered := q == defaultQueue || defaultQueue != nil && f.Stream == defaultQueue.handle
		return ordered && !slices.ContainsFunc(c.busy, func(other *queue) bool { return other.handle == f.Stream })
	})
	if len(faults) == 0 {
		return nil
	}
	return faults[0]
}
