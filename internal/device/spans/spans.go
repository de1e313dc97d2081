// Package spans finds which of many address ranges holds an address.
package spans

import "github.com/google/btree"

type entry[V any] struct {
	start, end uint64
	value      V
}

// Index holds ranges that do not overlap. It is not safe for concurrent use.
type Index[V any] struct{ tree *btree.BTreeG[entry[V]] }

// New makes an empty Index.
func New[V any]() Index[V] {
	return Index[V]{btree.NewG(16, func(a, b entry[V]) bool { return a.start < b.start })}
}

// Add records a range.
func (x Index[V]) Add(start uint64, bytes int, value V) {
	x.tree.ReplaceOrInsert(entry[V]{start, start + uint64(bytes), value})
}

// Remove forgets the range that begins at start.
func (x Index[V]) Remove(start uint64) { x.tree.Delete(entry[V]{start: start}) }

// Vacant reports whether a range could be added: it overlaps none, and does not wrap round.
func (x Index[V]) Vacant(start uint64, bytes int) bool {
	end := start + uint64(bytes)
	vacant := end > start
	x.tree.DescendLessOrEqual(entry[V]{start: end - 1}, func(e entry[V]) bool {
		vacant = vacant && e.end <= start
		return false
	})
	return vacant
}

// Find returns the range that holds all the bytes at address.
func (x Index[V]) Find(address uint64, bytes int) (value V, ok bool) {
	x.tree.DescendLessOrEqual(entry[V]{start: address}, func(e entry[V]) bool {
		if address <= e.end && uint64(bytes) <= e.end-address {
			value, ok = e.value, true
		}
		return false
	})
	return value, ok
}

// Values yields the value of each range, by rising address.
func (x Index[V]) Values(yield func(V) bool) {
	x.tree.Ascend(func(e entry[V]) bool { return yield(e.value) })
}

// Overlapping returns the values of the ranges that have any of the bytes at start.
func (x Index[V]) Overlapping(start uint64, bytes int) (values []V) {
	x.tree.DescendLessOrEqual(entry[V]{start: start + uint64(bytes) - 1}, func(e entry[V]) bool {
		if e.end > start {
			values = append(values, e.value)
		}
		return e.end > start
	})
	return values
}

// Distance is how far an address lies outside a span. It is 0 from the start to just past the end.
func Distance(address, start, bytes uint64) uint64 {
	if address < start {
		return start - address
	}
	return address - min(address, start+bytes)
}
