// Package excerpt shortens long output, logs and lists for a message.
package excerpt

import (
	"fmt"
	"strings"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// Buffer is an io.Writer that keeps only the first HeadBytes and the last TailBytes of what is written.
type Buffer struct {
	HeadBytes, TailBytes int

	head, tail []byte
	dropped    int
}

func (b *Buffer) Write(p []byte) (int, error) {
	toHead := min(len(p), b.HeadBytes-len(b.head))
	b.head = append(b.head, p[:toHead]...)
	b.tail = append(b.tail, p[toHead:]...)
	if excess := len(b.tail) - b.TailBytes; excess > 0 {
		b.tail = b.tail[excess:]
		b.dropped += excess
	}
	return len(p), nil
}

// String is valid UTF-8, and says how much was left out.
func (b *Buffer) String() string {
	gap := ""
	if b.dropped > 0 {
		gap = fmt.Sprintf("\n[%d bytes left out]\n", b.dropped)
	}
	return strings.ToValidUTF8(string(b.head)+gap+string(b.tail), "\uFFFD")
}

// Reset empties the buffer.
func (b *Buffer) Reset() { b.head, b.tail, b.dropped = nil, nil, 0 }

// Of keeps about limit bytes of text, half from each end.
func Of(text string, limit int) string {
	kept := Buffer{HeadBytes: limit / 2, TailBytes: limit / 2}
	_, _ = kept.Write([]byte(text)) // it cannot fail
	return kept.String()
}

// List joins the first few items for a message, and counts the rest.
func List(items []string, most int) string {
	list := strings.Join(items[:min(len(items), most)], ", ")
	if more := len(items) - most; more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return list
}

// The linker's messages do not say "error:", and the line after them says only that linking failed.
var errorLine = lazy.Regexp(`(?m)^.*\b(?:error:|undefined reference to|multiple definition of|ld: cannot find).*$`)

// FirstError returns the line of a compiler's log that says why it failed, or "".
func FirstError(log string) string { return strings.TrimSpace(errorLine().FindString(log)) }
