package sandbox

import (
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// GoogleTest captures the output of each death test in a file of this name in /tmp, whatever TMPDIR says.
// The broker keeps such a file in the scratch folder instead.
var capturedStream = lazy.Regexp(`^/(gtest_)?captured_stream\.\w{6}$`)

func isCaptured(path, folder string) bool {
	name, inFolder := strings.CutPrefix(path, folder)
	return inFolder && strings.Contains(name, "captured_stream.") && capturedStream().MatchString(name)
}

// changeCaptured makes or removes the file. Any other change is left to Landlock.
func (b *broker) changeCaptured(c *call, name string, where location, at operands, flags int) response {
	switch {
	case strings.HasPrefix(name, "unlink"):
		return finish(unix.Unlink(where.rest))
	case at.value == none || flags&unix.O_EXCL == 0 || flags&unix.O_CREAT == 0:
		return proceed
	}
	fd, err := b.create(c, where, flags, c.args[at.value+1])
	if err != nil {
		return finish(err)
	}
	return b.listener.addFd(c, fd, flags)
}
