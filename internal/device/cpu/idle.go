package cpu

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sys/unix"
)

// maxGaps is how many buffers may be live when a small one is unmapped. Each gap among them splits a mapping, and Linux limits those.
const maxGaps = 16384

// idleRanges holds, by size, the small buffers that were freed among more than maxGaps. They stay mapped, without their pages.
type idleRanges map[int][][]byte

func (r idleRanges) put(mapping []byte) error {
	r[len(mapping)] = append(r[len(mapping)], mapping)
	return unix.Madvise(mapping, unix.MADV_DONTNEED)
}

// take returns nil if there is none of that size.
func (r idleRanges) take(bytes int) (mapping []byte) {
	if last := len(r[bytes]) - 1; last >= 0 {
		mapping, r[bytes] = r[bytes][last], r[bytes][:last]
	}
	return mapping
}

// release goes by address, so that neighbours leave one gap.
func (r idleRanges) release() (err error) {
	all := slices.Concat(slices.Collect(maps.Values(r))...)
	slices.SortFunc(all, func(a, b []byte) int { return cmp.Compare(pointerTo(a), pointerTo(b)) })
	for _, mapping := range all {
		err = errors.Join(err, unmap(mapping))
	}
	clear(r)
	return err
}
