package remote

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/remote/remotepb"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/sys/round"
)

// maxRegions keeps the host well under Linux's default limit of 65530 mappings,
// at which the Go runtime itself would die.
const maxRegions = 16384

// regions divides the shared file among pinned buffers.
type regions struct {
	mu    sync.Mutex
	taken []region // in order of offset
}

type region struct {
	offset, bytes int64
	address       uintptr // in the host
}

// mapNew maps the first gap that is large enough.
func (r *regions) mapNew(file *os.File, bytes int) ([]byte, *remotepb.Region, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.taken) >= maxRegions {
		return nil, nil, driver.Errorf(driver.OutOfMemory, "out of memory: a device holds at most %d pinned buffers; make fewer and larger ones", maxRegions)
	}
	offset, index := int64(MappedBytes), 0
	for ; index < len(r.taken) && r.taken[index].offset-offset < int64(bytes); index++ {
		offset = r.taken[index].offset + r.taken[index].bytes
	}
	var system unix.Sysinfo_t
	if err := unix.Sysinfo(&system); err != nil {
		return nil, nil, err
	}
	// The file is sparse, so the kernel would refuse nothing until its pages were touched.
	if offset+int64(bytes) > min(memoryBytes, int64(system.Totalram)*int64(system.Unit)) {
		return nil, nil, driver.Errorf(driver.OutOfMemory, "out of memory: the machine has no room to pin another %d bytes", bytes)
	}
	memory, err := mapRegion(file, offset, bytes)
	if err != nil {
		return nil, nil, err
	}
	r.taken = slices.Insert(r.taken, index, region{offset, int64(bytes), dl.Address(memory)})
	return memory, &remotepb.Region{Offset: offset, Bytes: int64(bytes)}, nil
}

// close waits for mapNew, which could otherwise map whatever file gets the descriptor next.
func (r *regions) close(file *os.File) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return file.Close()
}

func (r *regions) indexOf(memory []byte) int {
	return slices.IndexFunc(r.taken, func(taken region) bool { return taken.address == dl.Address(memory) })
}

func (r *regions) find(memory []byte) *remotepb.Region {
	r.mu.Lock()
	defer r.mu.Unlock()
	found := r.taken[r.indexOf(memory)]
	return &remotepb.Region{Offset: found.offset, Bytes: found.bytes}
}

// unmap gives the pages back, which leaves zeros for the region's next user.
func (r *regions) unmap(memory []byte) error {
	err := unix.Madvise(memory, unix.MADV_REMOVE) // too slow for the lock
	r.mu.Lock()
	defer r.mu.Unlock()
	index := r.indexOf(memory)
	r.taken = slices.Delete(r.taken, index, index+1)
	return errors.Join(err, unix.Munmap(memory))
}

// AllocHost has the plugin fault the pages in, because a deadline can stop the plugin.
func (c *client) AllocHost(ctx context.Context, bytes int) (driver.HostMemory, error) {
	if err := c.health(); err != nil {
		return driver.HostMemory{}, err
	}
	memory, region, err := c.regions.mapNew(c.file, round.Up(bytes, os.Getpagesize()))
	if err != nil {
		return driver.HostMemory{}, cmp.Or(c.health(), err)
	}
	pinned, err := remotepb.Pin.Send(ctx, &c.conn, region, afterCancel{undo: func(any) { _ = c.FreeHost(driver.HostMemory{Bytes: memory}) }})
	if cancelled(err) {
		return driver.HostMemory{}, err
	}
	if err != nil {
		return driver.HostMemory{}, errors.Join(err, c.regions.unmap(memory))
	}
	populate(ctx, memory)
	return driver.HostMemory{Bytes: memory, Ptr: driver.Ptr(pinned.GetAddress())}, nil
}

func (c *client) FreeHost(m driver.HostMemory) error { return c.freeHost(context.Background(), m) }

// freeHost may take long, since a GPU unpins memory only between kernels. If ctx is
// cancelled, it finishes in the background.
func (c *client) freeHost(ctx context.Context, m driver.HostMemory) error {
	if m.Bytes == nil {
		return nil
	}
	if !c.ended.Load() {
		// Any other error is a fault, which the next call reports.
		_, err := remotepb.Unpin.Send(ctx, &c.conn, c.regions.find(m.Bytes), afterCancel{undo: func(any) { _ = c.regions.unmap(m.Bytes) }})
		if cancelled(err) {
			return err
		}
	}
	return c.regions.unmap(m.Bytes)
}

// discard gives back the pages of part of the file, which stays mapped.
func (c *client) discard(offset, bytes int64) error {
	return unix.Fallocate(int(c.file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, bytes)
}
