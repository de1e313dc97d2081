package host

import (
	"io"
	"os"
	"sync"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/hiploader/hiploader/host/report"
)

// deviceOutput passes what a device's processes print to the user's writer, one write at a time.
type deviceOutput struct {
	to       io.Writer
	terminal bool

	mu      sync.Mutex
	partial string // the start of a character whose end has yet to come
}

func newDeviceOutput(to io.Writer) *deviceOutput {
	file, isFile := to.(*os.File)
	return &deviceOutput{to: to, terminal: isFile && term.IsTerminal(int(file.Fd()))}
}

// Write escapes control characters for a terminal, so that a kernel cannot send it commands.
func (o *deviceOutput) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.terminal {
		return o.to.Write(p)
	}
	text := o.partial + string(p)
	whole := len(text)
	for i := max(0, len(text)-utf8.UTFMax); i < whole; i++ {
		if !utf8.FullRuneInString(text[i:]) {
			whole = i
		}
	}
	o.partial = text[whole:]
	_, err := io.WriteString(o.to, report.Text(text[:whole]))
	return len(p), err
}
