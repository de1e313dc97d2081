package interpose

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/checked"
	"github.com/hiploader/hiploader/internal/device/gpu"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// The numbers of CUfunction_attribute.
const maxDynamicShared, clusterWidth = 8, 11

// replacement is a copy of a kernel with checks in it, in a module of its own.
type replacement struct {
	function   driver.Function
	maxThreads int // of the original
	// constants are copied from the original's module before each launch, since an instruction cannot name those of another.
	constants []constant
}

type constant struct {
	to, from driver.Ptr
	bytes    int
}

var errNoPTX = errors.New("there is no PTX of it for this GPU")

func (v *cuda) sourceOf(m *module) (*source, error) {
	file, err := m.read()
	if err != nil {
		return nil, errNoPTX
	}
	text := ptxOf(file, v.target())
	if text == nil {
		return nil, errNoPTX
	}
	s, err := parseSource(string(text))
	if err == nil && s.usesHeap() {
		v.heapUsed.Store(true)
	}
	return s, err
}

func (v *cuda) attribute(k *kernel, number uintptr) int {
	var value int32
	_ = v.Attribute.Do(uintptr(unsafe.Pointer(&value)), number, uintptr(k.Handle)) // else it stays 0
	return int(value)
}

func (v *cuda) global(module uintptr, name string) (ptr driver.Ptr, bytes int, ok bool) {
	code := v.Global.Do(uintptr(unsafe.Pointer(&ptr)), uintptr(unsafe.Pointer(&bytes)), module, uintptr(unsafe.Pointer(dl.CString(name))))
	return ptr, bytes, code == success
}

// codeOf returns the code to load with checks, and the variables that it has in common with the original.
func (v *cuda) codeOf(k *kernel) (image []byte, shared []variable, err error) {
	source, err := k.module.source()
	if err == nil {
		if !source.usesHeap() {
			v.heapUnseen.Store(true)
		}
		text, shared, err := source.extract(k.Name, func(name string) (driver.Ptr, int, bool) { return v.global(k.loadedAs, name) })
		return []byte(text), shared, err
	}
	// A cubin that was compiled in checked mode brings its checks, which cannot be bound to the original's variables.
	if file, readErr := k.module.read(); readErr == nil && len(file.Objects) == 1 && len(file.Objects[0].Checked) > 0 {
		if slices.ContainsFunc(file.Objects[0].Globals, func(g codeobject.Global) bool { return !compilersOwn().MatchString(g.Name) }) {
			return nil, nil, errors.New("its module has variables, and no PTX")
		}
		return file.Objects[0].Image, nil, nil
	}
	return nil, nil, err
}

// build makes the replacement of a kernel. Its error says why the kernel has to run unchanged.
func (v *cuda) build(k *kernel) (*replacement, error) {
	f, ctx := v.foreign.Load(), context.Background()
	device, checker := f.Driver()
	switch {
	case k.module == nil || checker == nil:
		return nil, errNoPTX
	case v.attribute(k, clusterWidth) != 0:
		return nil, errors.New("it runs in clusters")
	}
	defer v.Progress.Compiling()()
	image, shared, err := v.codeOf(k)
	if err != nil {
		return nil, err
	}
	r := &replacement{function: *k.Function, maxThreads: v.attribute(k, gpu.AttributeMaxThreads)}
	loaded, err := checker.LoadChecked(ctx, image)
	if k.copyLoadedAs = loaded; err == nil {
		err = device.Resolve(ctx, loaded, &r.function)
	}
	for _, variable := range shared {
		if err == nil && variable.constant {
			c := constant{from: variable.ptr}
			if c.to, c.bytes, err = device.Global(ctx, loaded, variable.name); err == nil {
				r.constants = append(r.constants, c)
			}
		} else if err == nil {
			v.record(allocation{base: uint64(variable.ptr), bytes: variable.bytes})
			err = f.Admit(variable.ptr, variable.bytes)
		}
	}
	if v.stopAtFault(err) != nil {
		return nil, fmt.Errorf("its copy with checks did not load (%w)", err)
	}
	return r, nil
}

// replace returns the function that launches k's replacement, or else why there is none.
func (v *cuda) replace(f *checked.Foreign, k *kernel, l *driver.Launch) (start func() error, whyNot string) {
	r, err := k.replacement()
	if err != nil {
		return nil, err.Error()
	}
	// The replacement must not run where the original is refused.
	if int(l.Block.X)*int(l.Block.Y)*int(l.Block.Z) > r.maxThreads || l.SharedBytes > 0 && int(l.SharedBytes) > v.attribute(k, maxDynamicShared) {
		return nil, "its launch is past the kernel's limits"
	}
	device, _ := f.Driver()
	return func() error {
		for _, c := range r.constants {
			if err := device.Copy(l.Stream, c.to, c.from, c.bytes); err != nil {
				return err
			}
		}
		replaced := *l
		replaced.Function = &r.function
		return device.Launch(&replaced)
	}, ""
}
