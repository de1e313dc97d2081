package supervise

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/text/excerpt"
)

const (
	headBytes = 16 << 10
	tailBytes = 64 << 10 // with room for the Go runtime's dump, which is cut off later

	// drainLimit is the most that a pipe can hold. A reader that went on until
	// the pipe was empty might never get away from a flood.
	drainLimit = 1 << 20
	chunkBytes = 16 << 10

	// gatherPause lets small writes collect, so that each does not wake the host.
	gatherPause = time.Millisecond
)

// pipe collects a bounded excerpt of what a plugin writes to it.
type pipe struct {
	file *os.File

	mu   sync.Mutex
	text excerpt.Buffer
	forwarding
}

// newPipe also returns the end for the plugin, which the caller closes.
func newPipe(writerFlags int) (p *pipe, writer int, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC|writerFlags); err != nil {
		return nil, 0, err
	}
	_ = unix.SetNonblock(ends[0], true) // cannot fail on a new pipe
	return &pipe{
		file: os.NewFile(uintptr(ends[0]), "plugin"),
		text: excerpt.Buffer{HeadBytes: headBytes, TailBytes: tailBytes},
	}, ends[1], nil
}

// follow reads the pipe until it is closed, so that the plugin blocks only if forwarding does.
func (p *pipe) follow() {
	raw, err := p.file.SyscallConn()
	for ended := false; err == nil && !ended; {
		var size int
		err = raw.Read(func(fd uintptr) bool {
			p.mu.Lock()
			defer p.mu.Unlock()
			size, ended = p.drain(int(fd))
			return size > 0 || ended
		})
		p.awaitSent(context.Background())
		if size < chunkBytes {
			time.Sleep(gatherPause)
		}
	}
}

var chunks = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

// drain reads what the pipe holds.
func (p *pipe) drain(fd int) (size int, ended bool) {
	chunk := chunks.Get().(*[chunkBytes]byte)
	defer chunks.Put(chunk)
	for size < drainLimit {
		n, err := unix.Read(fd, chunk[:])
		if n <= 0 {
			return size, !errors.Is(err, unix.EAGAIN)
		}
		_, _ = p.text.Write(chunk[:n])
		p.forward(chunk[:n])
		size += n
	}
	return size, false
}

// Write adds text that reached the host by another way.
func (p *pipe) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.text.Write(text)
}

// take returns all that has been written since the last take.
func (p *pipe) take() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.catchUp()
	defer p.text.Reset()
	return p.text.String()
}

func (p *pipe) catchUp() {
	if raw, err := p.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { p.drain(int(fd)) }) // fails once closed
	}
}

// close drains the pipe first, so that a later take still gets its text.
func (p *pipe) close() {
	p.mu.Lock()
	p.catchUp()
	p.mu.Unlock()
	p.file.Close()
}
