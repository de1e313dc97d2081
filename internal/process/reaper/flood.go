package reaper

import (
	"fmt"

	"github.com/hiploader/hiploader/internal/process/unwind"
	"github.com/hiploader/hiploader/internal/sys/procfs"
)

// bufferFloods gives stdout a buffer in each descendant that prints so much that a system call
// for each character could cause a timeout. A forked child has no thread that could see to that.
func (u *usage) bufferFloods() {
	for _, pid := range u.tree[1:] {
		if !u.flooded[pid] && procfs.ReadTable(fmt.Sprintf("/proc/%d/io", pid)).Number("syscw") > unwind.FloodWrites {
			u.flooded[pid] = true
			space := unwind.Open(pid)
			space.BufferStdout()
			space.Close()
		}
	}
}
