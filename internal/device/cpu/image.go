package cpu

import (
	"bytes"
	"cmp"
	"debug/elf"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/spans"
	"github.com/hiploader/hiploader/internal/process/unwind"
)

// image is what the checks need to know of a loaded module or library.
type image struct {
	manifest *codeobject.CPUManifest
	base     uint64
	budget   budget // its own, so that what is found does not depend on which checks came before
	layout   func() layout
	frames   func() func(address uint64) []driver.Frame
	sameLine func(a, b uint32) bool // compares two sites
	places   sync.Map               // of *driver.Frame, by return address
}

// layout is where an image's memory lies. The state counts from the thread-local block.
type layout struct {
	constants   []span
	variables   []driver.Object
	state       []span // the runtime's thread-local variables, with neighbours joined
	anchorState span   // the part of state that is used most, which has threadIdx
}

type span struct{ start, bytes uint64 }

func (s span) holds(address, bytes uint64) bool {
	return address-s.start < s.bytes && bytes <= s.bytes-(address-s.start)
}

func (l layout) isConstant(address uint64) bool {
	return slices.ContainsFunc(l.constants, func(s span) bool { return s.holds(address, 1) })
}

// variableNear is zero unless an address is in a variable or close to one. Any further, and it may as well be the host's.
func (l layout) variableNear(address uint64) (nearest driver.Object) {
	least := uint64(codeobject.CPUVariablePadding)
	for _, v := range l.variables {
		s := spanOfObject(v)
		if d := spans.Distance(address, s.start, s.bytes); d < least {
			nearest, least = v, d
		}
	}
	return nearest
}

// checkedKernel is a kernel that checked mode has loaded, or that a library launches.
type checkedKernel struct {
	*codeobject.CPUKernel
	image *image

	recent      [256]atomic.Uint64 // the hashes of launches
	toldOfGaps  atomic.Bool        // a note has said that some of it was not checked
	toldOfLimit atomic.Bool
}

// checkedKernels has a *checkedKernel by Function.Handle. Libraries belong to no device.
var checkedKernels sync.Map

// newImage keeps file.
func newImage(file []byte, manifest *codeobject.CPUManifest, base uint64) *image {
	i := &image{manifest: manifest, base: base}
	i.layout = sync.OnceValue(func() layout { return i.readLayout(file) })
	i.frames = sync.OnceValue(func() func(uint64) []driver.Frame { return unwind.FramesIn(file) })
	i.sameLine = func(a, b uint32) bool { return i.place(i.returnAddress(a)) == i.place(i.returnAddress(b)) }
	return i
}

func (i *image) register(kernel *codeobject.CPUKernel) {
	handle := i.base + kernel.Record
	if known, ok := checkedKernels.Load(handle); !ok || known.(*checkedKernel).image != i {
		checkedKernels.Store(handle, &checkedKernel{CPUKernel: kernel, image: i})
	}
}

func (i *image) readLayout(file []byte) (l layout) {
	if parsed, err := elf.NewFile(bytes.NewReader(file)); err == nil { // it has been loaded
		for _, segment := range parsed.Progs {
			if segment.Type == elf.PT_GNU_RELRO || segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_W == 0 {
				l.constants = append(l.constants, span{i.base + segment.Vaddr, segment.Memsz})
			}
		}
	}
	for _, v := range slices.Concat(i.manifest.Globals, i.manifest.Checks.Variables) {
		l.variables = append(l.variables, driver.Object{Name: v.Name, Base: i.base + v.Address, Bytes: v.Size})
	}
	const gap = 64
	for _, v := range slices.SortedFunc(slices.Values(i.manifest.Checks.State), func(a, b codeobject.CPUGlobal) int { return cmp.Compare(a.Address, b.Address) }) {
		if n := len(l.state) - 1; n >= 0 && v.Address < l.state[n].start+l.state[n].bytes+gap {
			l.state[n].bytes = max(l.state[n].bytes, v.Address+uint64(v.Size)-l.state[n].start)
		} else {
			l.state = append(l.state, span{v.Address, uint64(v.Size)})
		}
	}
	for _, s := range l.state {
		if s.holds(i.manifest.Checks.Anchor, 1) {
			l.anchorState = s
		}
	}
	return l
}

// returnAddress widens a site, which is the low half of one.
func (i *image) returnAddress(site uint32) uint64 { return i.base + uint64(site-uint32(i.base)) }

// place is the first of some calls that is in the user's own code. It is empty if none is.
func (i *image) place(returnAddresses ...uint64) driver.Frame {
	for _, address := range returnAddresses {
		known, ok := i.places.Load(address)
		if !ok {
			var frame driver.Frame
			frames := i.frames()(address - i.base - 1)
			if n := unwind.UserFrame(frames); n >= 0 {
				frame = frames[n]
			}
			known, _ = i.places.LoadOrStore(address, &frame)
		}
		if frame := known.(*driver.Frame); frame.Line > 0 {
			return *frame
		}
	}
	return driver.Frame{}
}
