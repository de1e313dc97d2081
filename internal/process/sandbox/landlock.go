package sandbox

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// The Landlock versions that brought what is used here.
const (
	abiRefer    = 2
	abiTruncate = 3
	abiIoctl    = 5
	abiScopes   = 6
)

const (
	readAccess   = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
	deviceAccess = readAccess | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev
	fileAccess   = deviceAccess &^ ll.AccessFSReadDir // all that applies to a single file
	everyAccess  = ll.AccessFSIoctlDev<<1 - 1
)

// landlockVersion is 0 where the kernel has no Landlock.
var landlockVersion = sync.OnceValue(func() int {
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return version
})

// ruleset uses go-landlock's system calls, because its higher level restricts
// every thread of the process.
type ruleset struct {
	fd                 int // -1 without Landlock
	handled            uint64
	readable, writable []string // what was granted, with links resolved
}

func newRuleset(rules *Rules, abi int) (*ruleset, error) {
	if abi == 0 {
		return &ruleset{fd: -1}, nil
	}
	attributes := ll.RulesetAttr{HandledAccessFS: everyAccess}
	for since, access := range map[int]uint64{
		abiRefer: ll.AccessFSRefer, abiTruncate: ll.AccessFSTruncate, abiIoctl: ll.AccessFSIoctlDev,
	} {
		if abi < since {
			attributes.HandledAccessFS &^= access
		}
	}
	if abi >= abiScopes {
		attributes.Scoped = ll.ScopeSignal
	}
	fd, err := ll.LandlockCreateRuleset(&attributes, 0)
	if err != nil {
		return nil, err
	}
	set := &ruleset{fd: fd, handled: attributes.HandledAccessFS}
	for access, paths := range map[uint64][]string{
		readAccess: rules.Read, deviceAccess: devicePaths(), everyAccess: rules.Write,
	} {
		for _, path := range paths {
			if err := set.allow(path, access); err != nil {
				set.close()
				return nil, fmt.Errorf("allow %s: %w", path, err)
			}
		}
	}
	return set, nil
}

func (s *ruleset) allow(path string, access uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil // the plugin cannot reach it either
	}
	defer unix.Close(fd)
	var info unix.Stat_t
	if err := unix.Fstat(fd, &info); err != nil {
		return err
	}
	path = pathOf(fd)
	s.readable = append(s.readable, path)
	if access != readAccess {
		s.writable = append(s.writable, path)
	}
	if info.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= fileAccess
	}
	err = ll.LandlockAddPathBeneathRule(s.fd, &ll.PathBeneathAttr{AllowedAccess: access & s.handled, ParentFd: fd}, 0)
	if errors.Is(err, unix.EBADFD) {
		return nil // a pipe or a memfd, which Landlock does not guard
	}
	return err
}

func (s *ruleset) enforce() error {
	if s.fd < 0 {
		return nil
	}
	return ll.LandlockRestrictSelf(s.fd, 0)
}

func (s *ruleset) close() {
	if s.fd >= 0 {
		unix.Close(s.fd)
	}
}

func descriptorPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// pathOf is the name of an open file, with links resolved.
func pathOf(fd int) string {
	path, _ := os.Readlink(descriptorPath(fd))
	return path
}
