// Package dl opens shared libraries and reaches C memory, without cgo.
package dl

import (
	"runtime"

	"github.com/ebitengine/purego"
)

// Flags for Open, as dlopen takes them.
const (
	Lazy   = purego.RTLD_LAZY
	Now    = purego.RTLD_NOW
	noLoad = 4
)

// Library is a handle from dlopen. Its errors carry the dynamic loader's own words.
type Library struct{ Handle uintptr }

// Open calls dlopen.
func Open(path string, flags int) (*Library, error) {
	defer holdThread()()
	handle, err := purego.Dlopen(path, flags)
	if err != nil {
		return nil, err
	}
	return &Library{Handle: handle}, nil
}

// Symbol calls dlsym, and looks past any [Hook].
func (l *Library) Symbol(name string) (uintptr, error) {
	defer holdThread()()
	address, err := purego.Dlsym(l.Handle, name)
	return original(address), err
}

// Close calls dlclose.
func (l *Library) Close() error {
	defer holdThread()()
	return purego.Dlclose(l.Handle)
}

// holdThread keeps a call and the dlerror that follows it on one thread.
func holdThread() (release func()) {
	runtime.LockOSThread()
	return runtime.UnlockOSThread
}
