package run

import (
	"fmt"
	"strings"
)

// The first errors explain the rest, and the last lines tell of a crash.
const (
	logHeadBytes = 48 << 10
	logTailBytes = 16 << 10
)

// boundedLog keeps the head and the tail of what is written to it.
type boundedLog struct {
	head, tail []byte
	dropped    int
}

func (l *boundedLog) Write(p []byte) (int, error) {
	toHead := min(len(p), logHeadBytes-len(l.head))
	l.head = append(l.head, p[:toHead]...)
	l.tail = append(l.tail, p[toHead:]...)
	if excess := len(l.tail) - logTailBytes; excess > 0 {
		l.tail = l.tail[excess:]
		l.dropped += excess
	}
	return len(p), nil
}

func (l *boundedLog) String() string {
	gap := ""
	if l.dropped > 0 {
		gap = fmt.Sprintf("\n[%d bytes left out]\n", l.dropped)
	}
	return strings.ToValidUTF8(string(l.head)+gap+string(l.tail), "\uFFFD")
}
