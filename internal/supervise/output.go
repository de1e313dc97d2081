package supervise

import (
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/excerpt"
)

const (
	headBytes = 16 << 10
	tailBytes = 64 << 10 // with room for the Go runtime's dump, which is cut off later

	// drainLimit is the most that a pipe can hold. A reader that went on until
	// the pipe was empty might never get away from a flood.
	drainLimit = 1 << 20
)

// pipe collects a bounded excerpt of what a plugin writes to it.
type pipe struct {
	file *os.File

	mu   sync.Mutex
	text excerpt.Buffer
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

// follow keeps the pipe from filling up, until it is closed.
func (p *pipe) follow() {
	raw, err := p.file.SyscallConn()
	for ended := false; err == nil && !ended; {
		err = raw.Read(func(fd uintptr) bool {
			p.mu.Lock()
			defer p.mu.Unlock()
			stop := p.drain(int(fd))
			ended = stop != nil && !errors.Is(stop, unix.EAGAIN)
			return !errors.Is(stop, unix.EAGAIN)
		})
	}
}

var chunks = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// drain returns what stopped it, or nil if that was its limit.
func (p *pipe) drain(fd int) error {
	chunk := chunks.Get().(*[32 << 10]byte)
	defer chunks.Put(chunk)
	for total := 0; total < drainLimit; {
		n, err := unix.Read(fd, chunk[:])
		if err != nil {
			return err
		}
		if n == 0 {
			return io.EOF
		}
		_, _ = p.text.Write(chunk[:n])
		total += n
	}
	return nil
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
		_ = raw.Control(func(fd uintptr) { _ = p.drain(int(fd)) }) // fails once closed
	}
}

// close keeps what has been written for a later take.
func (p *pipe) close() {
	p.mu.Lock()
	p.catchUp()
	p.mu.Unlock()
	p.file.Close()
}
