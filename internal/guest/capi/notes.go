package capi

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/headers"
	"github.com/hiploader/hiploader/internal/guest/callsite"
	"github.com/hiploader/hiploader/internal/guest/interpose"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// maxFailureNotes bounds the notes of a program that tries many bad calls on purpose.
const maxFailureNotes = 16

// notes tells checked mode's report of failed calls and leaks. Go cannot see the stack of its native
// caller, so the headers show that in a second call, after one that fails or allocates.
type notes struct {
	note func(driver.Note) // nil outside checked mode

	allocatedAt sync.Map // the callsite.Site of the latest allocation at each address
	awaiting    sync.Map // the func(callsite.Site) for the last call of each thread

	failuresMu sync.Mutex
	failures   map[failure]bool
}

type failure struct {
	site callsite.Site
	code driver.Code
}

// awaitSite has use called with the site of the call in progress. A library of an earlier release never shows it.
func (n *notes) awaitSite(use func(callsite.Site)) {
	if n.note != nil {
		n.awaiting.Store(unix.Gettid(), use)
	}
}

// calledFrom returns 1 if it need never be called again.
func (n *notes) calledFrom(returnAddresses *uintptr, count int32) plainResult {
	if n.note == nil {
		return 1
	}
	if use, ok := n.awaiting.LoadAndDelete(unix.Gettid()); ok {
		use.(func(callsite.Site))(callsite.At(unsafe.Slice(returnAddresses, max(count, 0))))
	}
	return 0
}

// noteFailure leaves out what decides the verdict anyway: a fault, or the lack of a device.
func (rt *hipRuntime) noteFailure(err error) {
	code := codeOf(err)
	if _, isFault := errors.AsType[*hip.Fault](err); isFault || code == driver.NotReady || rt.stickyError() != nil {
		return
	}
	rt.awaitSite(func(site callsite.Site) {
		if !rt.isNew(failure{site, code}) {
			return
		}
		call, why := site.Called(), errorName(code)
		if _, silent := errors.AsType[launchError](err); silent {
			call = "a launch"
		} else if !strings.HasPrefix(call, "hip") || strings.HasPrefix(call, "hiploader") {
			call = "a runtime call"
		} else if cuda := "cuda" + call[len("hip"):]; strings.Contains(site.Line().Text, cuda) { // a macro for HIP's name
			call = cuda
		}
		if explained, ok := errors.AsType[*driver.Error](err); ok {
			why += ": " + explained.Message
		}
		rt.note(callsite.Failure(site, call, why))
	})
}

// vendorCallFailed and vendorAllocated are told of calls of CUDA's own runtime. Each returns 1 if it need never be called again.
func (n *notes) vendorCallFailed(call, errorName uintptr, code driver.Code, stack *uintptr, depth int32) plainResult {
	if n.note == nil {
		return 1
	}
	if site := callsite.At(unsafe.Slice(stack, max(depth, 0))); interpose.CallFailed(code) && n.isNew(failure{site, code}) {
		name := strings.TrimSuffix(strings.TrimSuffix(dl.GoString(call), "_ptsz"), "_ptds")
		n.note(callsite.Failure(site, name, fmt.Sprintf("%s (%d)", dl.GoString(errorName), code)))
	}
	return 0
}

func (n *notes) vendorAllocated(pointer uintptr, stack *uintptr, depth int32) plainResult {
	if n.note == nil {
		return 1
	}
	interpose.Allocated(pointer, unsafe.Slice(stack, max(depth, 0)))
	return 0
}

func (n *notes) isNew(f failure) bool {
	n.failuresMu.Lock()
	defer n.failuresMu.Unlock()
	if n.failures[f] || len(n.failures) == maxFailureNotes {
		return false
	}
	if n.failures == nil {
		n.failures = map[failure]bool{}
	}
	n.failures[f] = true
	return true
}

// errorName reads the table that hipGetErrorName is made of.
func errorName(code driver.Code) string {
	table, _ := fs.ReadFile(headers.FS, "hiploader/host/cpu/errors.h") // it is embedded
	if match := regexp.MustCompile(fmt.Sprintf(`X\((\w+), %d,`, code)).FindSubmatch(table); match != nil {
		return fmt.Sprintf("%s (%d)", match[1], code)
	}
	return code.Error()
}

// PlaceOf is the FILE:LINE of the call that allocated the buffer at base, which may have been freed, or "".
func PlaceOf(base uint64) string {
	site, ok := installed.Load().allocatedAt.Load(uintptr(base))
	if !ok {
		return ""
	}
	return site.(callsite.Site).Place()
}

// NoteLeaks tells of the memory that native code has not freed. It is for when that code's destructors have run.
func NoteLeaks() {
	rt := installed.Load()
	if rt.note == nil || rt.stickyError() != nil {
		return
	}
	leaked := interpose.Leaked()
	rt.regionsMu.Lock()
	for _, r := range rt.byBase {
		if site, ok := rt.allocatedAt.LoadAndDelete(r.base); ok && r.release != nil {
			leaked = append(leaked, callsite.Allocation{Site: site.(callsite.Site), Bytes: r.bytes})
		}
	}
	rt.regionsMu.Unlock()
	for _, note := range callsite.Leaks(leaked) {
		rt.note(note)
	}
}
