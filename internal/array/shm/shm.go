// Package shm reads and writes arrays in memory that the host shares with its
// client. The client decides where each one lies, and names it in place of a
// .npy file as "shm:OFFSET:TYPE:SHAPE". No plugin is given this memory.
package shm

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/array"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

var arrayName = lazy.Regexp(`^shm:(\d+):(\w+):([\dx]+)$`)

// IsName reports whether text names a shared array.
func IsName(text string) bool {
	return strings.HasPrefix(text, "shm:") && arrayName().MatchString(text)
}

var offsetInName = lazy.Regexp(`shm:\d+:`)

// WithoutOffsets removes the offsets from all the names of arrays in text.
func WithoutOffsets(text []byte) []byte { return offsetInName().ReplaceAllLiteral(text, nil) }

// Memory is a mapping of the whole shared file. It lasts as long as the process,
// so the pages that a client reuses are faulted in only once.
type Memory []byte

// Map maps the file of a descriptor, and closes that so that no child inherits it.
func Map(fd int) (Memory, error) {
	// Reading past the end of a file that has shrunk would kill the host.
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK); err != nil {
		return nil, fmt.Errorf("descriptor %d is not a memfd that was made with MFD_ALLOW_SEALING", fd)
	}
	defer unix.Close(fd)
	var info unix.Stat_t
	if err := unix.Fstat(fd, &info); err != nil {
		return nil, err
	}
	memory, err := unix.Mmap(fd, 0, int(info.Size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	// A core dump would fill in the whole sparse file.
	return memory, unix.Madvise(memory, unix.MADV_DONTDUMP)
}

// Lease is one request's access to the Memory. A nil Lease has no arrays.
type Lease struct {
	mu     sync.RWMutex
	memory Memory
	ended  bool
}

// Lease starts a request.
func (m Memory) Lease() *Lease {
	if m == nil {
		return nil
	}
	return &Lease{memory: m}
}

// End lets the client reuse the request's arrays. From then on they read as zeros and
// ignore writes, so a check that is replayed later sees nothing of another's.
func (l *Lease) End() {
	if l != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.ended = true
	}
}

// Open returns the array of that name.
func (l *Lease) Open(name string) (array.Array, error) {
	a, bytes, err := l.find(name)
	a.Read = func(dst []byte, first int) error {
		l.mu.RLock()
		defer l.mu.RUnlock()
		if l.ended {
			clear(dst)
		} else {
			copy(dst, bytes[first*a.Type.Size:])
		}
		return nil
	}
	return a, err
}

// Use passes the bytes of the array of that name to use, which may change them. The array must have like's type and length.
func (l *Lease) Use(name string, like array.Array, use func(bytes []byte) error) error {
	a, bytes, err := l.find(name)
	if err != nil {
		return err
	}
	if a.Type != like.Type || a.Shape.Len() != like.Shape.Len() {
		return fmt.Errorf("the buffer holds %v of shape %v", like.Type, like.Shape)
	}
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.ended {
		bytes = make([]byte, len(bytes))
	}
	return use(bytes)
}

// Overlap reports whether the arrays of two names share a byte. It is false if either names none.
func (l *Lease) Overlap(a, b string) bool {
	if !IsName(a) || !IsName(b) {
		return false
	}
	_, first, _ := l.find(a)
	_, second, _ := l.find(b)
	// Both slices reach to the end of the memory, so their capacities give their places.
	return min(cap(first), cap(second)) > max(cap(first)-len(first), cap(second)-len(second))
}

// find returns an array's type and shape, and its bytes.
func (l *Lease) find(name string) (a array.Array, bytes []byte, err error) {
	if l == nil {
		return a, nil, errors.New(name + " needs `loader serve --shared-memory`")
	}
	parts := arrayName().FindStringSubmatch(name)
	if a.Type, err = array.ParseType(parts[2]); err != nil {
		return a, nil, err
	}
	if a.Shape, err = array.ParseShape(strings.Split(parts[3], "x")); err != nil {
		return a, nil, err
	}
	offset, err := strconv.Atoi(parts[1])
	if err != nil || offset > len(l.memory)-a.Bytes() {
		return a, nil, fmt.Errorf("%s lies outside the %d bytes of shared memory", name, len(l.memory))
	}
	return a, l.memory[offset:][:a.Bytes()], nil
}
