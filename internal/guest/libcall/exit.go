package libcall

import (
	"sync"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// divertImmediateExit makes _exit, _Exit and quick_exit end the call and not the
// process, which would take a fault of the device with it.
func (c *call) divertImmediateExit() {
	exitHandler = immediateExitHandler()
	for object := c.library.LinkMap(); object != nil; object = object.Next {
		object.Rebind(exitUnlessForked, "_exit", "_Exit")
	}
}

// immediateExitHandler runs no destructor and flushes no stream. It may be inside a signal handler.
var immediateExitHandler = sync.OnceValue(func() uintptr {
	return purego.NewCallback(func(status int32) {
		c := latest.Load()
		if !c.inMain.Load() {
			return
		}
		library := c.library
		if c.ender.Swap(int64(unix.Gettid())) != 0 {
			library = nil // it may have been closed
		}
		c.exitedAtOnce.Store(true)
		c.done <- outcome{Result{Returned: status}, c.checkAftermath(library)}
		parkThread()
	})
})
