package cache

import (
	"encoding/binary"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// stamp is the inode, size and times of a file. Any edit changes its ctime, which no
// program can set back. The device is left out, as it differs between the
// machines that share a network folder.
type stamp [4]int64

func stampOf(stat *unix.Stat_t) stamp {
	return stamp{int64(stat.Ino), stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}
}

const stampBytes = 8 * len(stamp{})

func (s stamp) appendTo(encoded []byte) []byte {
	for _, word := range s {
		encoded = binary.LittleEndian.AppendUint64(encoded, uint64(word))
	}
	return encoded
}

// nextTick returns the present, once the coarse clock that dates files has
// passed it. So a change made earlier is dated no later, and any later one is.
func nextTick() time.Time {
	now := time.Now()
	var coarse unix.Timespec
	for time.Since(now) < 50*time.Millisecond {
		if unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &coarse) == nil && coarse.Nano() > now.UnixNano() {
			break
		}
		time.Sleep(500 * time.Microsecond)
	}
	return now
}

// changedSince errs towards true on file systems that round times to one or two seconds.
func changedSince(stat *unix.Stat_t, start time.Time) bool {
	changed := time.Unix(stat.Ctim.Unix())
	if stat.Ctim.Nsec == 0 {
		changed = changed.Add(2 * time.Second)
	}
	return changed.After(start)
}

// movedSince reports whether path, or a folder above it, is a link that was
// made or something that was renamed since start. Creating a file in a folder
// is neither: that moves the folder's mtime with its ctime.
func movedSince(path string, start time.Time, checked map[string]bool) bool {
	for ; !checked[path]; path = parent(path) {
		checked[path] = true
		var stat unix.Stat_t
		if unix.Lstat(path, &stat) != nil {
			return true
		}
		isLink := stat.Mode&unix.S_IFMT == unix.S_IFLNK
		if changedSince(&stat, start) && (isLink || stat.Ctim != stat.Mtim) {
			return true
		}
		if isLink {
			if target, err := filepath.EvalSymlinks(path); err != nil || movedSince(target, start, checked) {
				return true
			}
		}
	}
	return false
}
