package rtc

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
)

// workerVariable makes a process a worker, and names its scratch folder.
const workerVariable = "HIPLOADER_RTC_WORKER"

// What the scratch folder holds.
const (
	requestFile   = "request"
	replyFile     = "reply"
	listingFile   = "files-read"
	headersFolder = "headers"
	preludeFolder = "prelude"
	mainFile      = "hiploader-program.hip"
)

type request struct {
	Backend driver.Backend
	Library string
	Arch    string
	// Directives come between the prelude and the source.
	Directives string
	// Program's options are the library's own, and its headers have been written.
	Program driver.Program
}

// reply lacks the log, which is the worker's standard output.
type reply struct {
	Image       []byte
	Failure     string
	Unavailable *driver.UnavailableError
}

type worker struct {
	request
	scratch string
	dialect *dialect
	library *library
}

// Serving from init spares programs that compile in process a call in main.
// Neither library calls back into Go, which would deadlock here.
func init() {
	scratch := os.Getenv(workerVariable)
	if scratch == "" {
		return
	}
	if err := serve(scratch); err != nil {
		fmt.Println(err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

func serve(scratch string) error {
	w := &worker{scratch: scratch}
	if err := readGob(filepath.Join(scratch, requestFile), &w.request); err != nil {
		return err
	}
	w.dialect = dialects[w.Backend]
	dieOfCrashes()
	return writeGob(filepath.Join(scratch, replyFile), w.answer())
}

func (w *worker) answer() reply {
	var err error
	if w.library, err = openLibrary(w.Library, w.dialect.prefix); err != nil {
		return reply{Unavailable: &driver.UnavailableError{
			Reason: fmt.Sprintf("cannot load %s: %v", w.dialect.name, err),
			Remedy: "install it again, with the libraries that it needs",
		}}
	}
	options, err := w.dialect.setUp(w)
	if err != nil {
		return reply{Failure: err.Error()}
	}
	w.Program.Options = append(w.Program.Options, options...)
	image, log, err := w.build()
	fmt.Print(log)
	if err != nil {
		return reply{Failure: err.Error()}
	}
	return reply{Image: image}
}

// dieOfCrashes lets the parent see the signal, and keeps Go's dump out of the log.
func dieOfCrashes() {
	var defaultAction [4]uint64
	const maskSize = 8
	for _, signal := range []unix.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGABRT, unix.SIGILL, unix.SIGFPE, unix.SIGTRAP} {
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&defaultAction)), 0, maskSize, 0, 0)
	}
}

func writeGob(path string, value any) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(value); err != nil {
		return err
	}
	return os.WriteFile(path, data.Bytes(), 0o600)
}

func readGob(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(data)).Decode(value)
}
