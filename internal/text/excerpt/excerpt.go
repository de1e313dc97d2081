// Package excerpt shortens long output, logs and lists for a message.
package excerpt

import (
	"fmt"
	"strings"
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
