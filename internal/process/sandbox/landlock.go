package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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
	programAccess = ll.AccessFSExecute | ll.AccessFSReadFile
	readAccess    = programAccess | ll.AccessFSReadDir
	deviceAccess  = readAccess | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev
	fileAccess    = deviceAccess &^ ll.AccessFSReadDir // all that applies to a single file
	everyAccess   = ll.AccessFSIoctlDev<<1 - 1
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
	fd      int // -1 without Landlock
	handled uint64
}

func newRuleset(abi int) (*ruleset, error) {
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
	return &ruleset{fd: fd, handled: attributes.HandledAccessFS}, nil
}

// grant adds the rules. With a broker, reads are its to decide, and Landlock
// gives the code's folders only so that the programs in them can run.
func (s *ruleset) grant(r *Rules, brokered bool) error {
	if s.fd < 0 {
		return nil
	}
	err := errors.Join(s.allow(readAccess, r.Program), s.allow(deviceAccess, devicePaths()...), s.allow(everyAccess, r.Write...))
	if brokered && len(r.Direct) > 0 {
		return errors.Join(err, s.allow(readAccess, r.Direct...))
	}
	if brokered {
		return errors.Join(err, s.allow(readAccess, slices.Concat(r.System, r.Read)...), s.allow(programAccess, r.Folders...))
	}
	// Without a broker, CUDA can name its threads only if all of /proc is
	// writable. For root that would include the kernel's settings.
	if unix.Geteuid() != 0 {
		err = errors.Join(err, s.allow(deviceAccess, "/proc"))
	}
	for _, root := range slices.Concat(r.System, r.Read, r.Folders, r.Broad) {
		err = errors.Join(err, s.allowEachFile(r, root))
	}
	return err
}

// maxEntries bounds the search of one folder. What lies beyond it stays closed.
const maxEntries = 10_000

// allowEachFile gives a rule to each readable file beneath root, the nearest first.
func (s *ruleset) allowEachFile(r *Rules, root string) (err error) {
	for queue, i := []string{root}, 0; i < min(len(queue), maxEntries) && err == nil; i++ {
		path := queue[i]
		var info unix.Stat_t
		if unix.Lstat(path, &info) != nil {
			continue
		}
		kind, readable := info.Mode&unix.S_IFMT, r.canRead(path, idOf(&info))
		switch {
		case readable && (kind == unix.S_IFREG || kind != unix.S_IFLNK && r.canReadAll(path)):
			err = s.allow(readAccess, path)
		case kind == unix.S_IFDIR && (readable || i == 0):
			if readable {
				err = s.allow(ll.AccessFSReadDir, path)
			}
			entries, _ := os.ReadDir(path) // the plugin could not list it either
			for _, entry := range entries {
				queue = append(queue, filepath.Join(path, entry.Name()))
			}
		}
	}
	return err
}

func (s *ruleset) allow(access uint64, paths ...string) error {
	for _, path := range paths {
		fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			continue // the plugin cannot reach it either
		}
		rule := ll.PathBeneathAttr{AllowedAccess: access & s.handled, ParentFd: fd}
		if info := (unix.Stat_t{}); unix.Fstat(fd, &info) == nil && info.Mode&unix.S_IFMT != unix.S_IFDIR {
			rule.AllowedAccess &= fileAccess
		}
		err = ll.LandlockAddPathBeneathRule(s.fd, &rule, 0)
		unix.Close(fd)
		if err != nil && !errors.Is(err, unix.EBADFD) { // a pipe or a memfd, which Landlock does not guard
			return fmt.Errorf("allow %s: %w", path, err)
		}
	}
	return nil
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
