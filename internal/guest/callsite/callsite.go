// Package callsite finds the line from which native code has called the runtime, and words the notes that
// name such a line: a call that failed, and memory that was never freed.
package callsite

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/process/unwind"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// maxDepth is how many calls of a stack are kept. The user's own comes after those of a library such as Thrust.
const maxDepth = 24

// Site is the stack of one call. It can be compared, and outlives its library. The zero Site is unknown.
type Site struct {
	library   *library
	addresses [maxDepth]uintptr // within the library's file
}

// library holds a file's bytes, since the file may be gone by the time that a line is wanted.
type library struct {
	frames func() func(address uint64) []driver.Frame
}

// libraries has a func() *library for each dl.Object.
var libraries sync.Map

// At takes return addresses, innermost first. Only those in the library of the first can name a line.
func At(returnAddresses []uintptr) (s Site) {
	if len(returnAddresses) == 0 {
		return s
	}
	object, ok := dl.ObjectAt(returnAddresses[0])
	if !ok {
		return s
	}
	read, _ := libraries.LoadOrStore(object, sync.OnceValue(func() *library {
		file, _ := os.ReadFile(object.Path) // without it, there are no frames
		return &library{sync.OnceValue(func() func(uint64) []driver.Frame { return unwind.FramesIn(file) })}
	}))
	s.library = read.(func() *library)()
	for i, address := range returnAddresses[:min(len(returnAddresses), maxDepth)] {
		s.addresses[i] = address - object.Base
	}
	return s
}

var launcher = lazy.Regexp(`launch_pending|__device_stub_`)

// resolve returns the innermost frame of the user's own code, and the function that it called.
func (s Site) resolve() (caller driver.Frame, called string) {
	var frames []driver.Frame
	for _, address := range s.addresses {
		if address == 0 {
			break
		}
		frames = append(frames, s.library.frames()(uint64(address-1))...)
	}
	// <<<>>> calls the kernel's own function, and that makes the launch. It may have several frames.
	var kernel driver.Frame
	for i := 1; i < len(frames); i++ {
		if launcher().MatchString(frames[i-1].Function) {
			kernel = frames[i]
		}
		if frames[i].Line > 0 && unwind.UserFrame(frames[i:i+1]) == 0 && (frames[i].Line != kernel.Line || frames[i].File != kernel.File) {
			return frames[i], frames[i-1].Function
		}
	}
	return caller, ""
}

// Line has no File if the library has no line information, and no Text if the source cannot be read.
func (s Site) Line() driver.SourceLine {
	caller, _ := s.resolve()
	return lineOf(caller)
}

// Place is FILE:LINE without the file's folder, or "".
func (s Site) Place() string {
	caller, _ := s.resolve()
	if caller.Line == 0 {
		return ""
	}
	return fmt.Sprintf("%s:%d", filepath.Base(caller.File), caller.Line)
}

// Called names the function that the user's code called, or is empty.
func (s Site) Called() string {
	_, called := s.resolve()
	called, _, _ = strings.Cut(called, "(")
	called, _, _ = strings.Cut(called, "<")
	return called[strings.LastIndexByte(called, ' ')+1:]
}
