package cache

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// ledgerName is the file that holds the cache's total size. Every lock is on one byte
// of it: such locks end with their process, and leave nothing to clean up.
const ledgerName = "ledger"

// lockTimeout bounds the wait for a process that holds a lock, but may be suspended.
const lockTimeout = 30 * time.Second

// lock returns the ledger, with one byte locked until it is closed.
func (c Cache) lock(ctx context.Context, offset int64, limit time.Duration) (ledger *os.File, waited bool, err error) {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return nil, false, err
	}
	ledger, err = os.OpenFile(filepath.Join(c.dir, ledgerName), os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, false, err
	}
	for start := time.Now(); ; waited = true {
		err = unix.FcntlFlock(ledger.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Start: offset, Len: 1})
		if err == nil {
			return ledger, waited, nil
		}
		if !errors.Is(err, unix.EAGAIN) || ctx.Err() != nil || time.Since(start) > limit {
			return nil, waited, errors.Join(err, ledger.Close())
		}
		time.Sleep(2 * time.Millisecond)
	}
}

// lockEntry waits while another goroutine or process compiles the same thing.
func (c Cache) lockEntry(ctx context.Context, k key) (release func(), err error) {
	ledger, waited, err := c.lock(ctx, 1+int64(binary.LittleEndian.Uint64(k[:])>>2), lockTimeout)
	switch {
	case err == nil && !waited:
		return func() { ledger.Close() }, nil
	case err == nil:
		// Either the entry is there now, or that compile failed: then all who
		// waited for it fail side by side, not in turn.
		ledger.Close()
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return func() {}, nil
}
