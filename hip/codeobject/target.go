package codeobject

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
)

// For picks the object that suits a device best. If none runs there, the error
// has the code [driver.NoBinaryForDevice]. A library with device code from
// several source files is several modules: see [File.ForKernel].
func (f *File) For(device driver.Target) (*Object, error) {
	objects, err := f.unitsFor(device)
	if err != nil {
		return nil, err
	}
	if len(objects) > 1 {
		return nil, driver.Errorf(driver.NotSupported,
			"the %s holds device code from %d source files, and a module is that of one: build them into one code object", f.Format, len(objects))
	}
	return objects[0], nil
}

// ForChecking is like For, but a cubin gets the PTX that a fatbin has beside it as its Checked.
func (f *File) ForChecking(device driver.Target) (*Object, error) {
	object, err := f.For(device)
	if err != nil || object.Format != FormatCubin || hasNotes(object.Image) {
		return object, err
	}
	sources := File{Objects: slices.DeleteFunc(slices.Clone(f.Objects), func(o Object) bool { return o.Format != FormatPTX || o.Unit != object.Unit })}
	if source, err := sources.For(device); err == nil {
		both := *object
		both.Checked = source.Image
		both.Image, err = Annotate(object.Image, Notes{Checked: source.Image})
		return &both, err
	}
	return object, nil
}

// ForKernel is like For, but chooses among a library's source files by a kernel's name.
func (f *File) ForKernel(device driver.Target, name string) (*Object, error) {
	objects, err := f.unitsFor(device)
	if err != nil {
		return nil, err
	}
	var all Object
	for _, object := range objects {
		if _, err := object.Kernel(name); err == nil {
			return object, nil
		}
		all.Kernels = append(all.Kernels, object.Kernels...)
	}
	_, err = all.Kernel(name)
	return nil, err
}

// unitsFor picks the best object of each unit, and finds at least one.
func (f *File) unitsFor(device driver.Target) ([]*Object, error) {
	var best []*Object
	for i := range f.Objects {
		object, last := &f.Objects[i], len(best)-1
		switch score := object.fit(device); {
		case score == unfit:
		case last < 0 || best[last].Unit != object.Unit:
			best = append(best, object)
		case score > best[last].fit(device):
			best[last] = object
		}
	}
	if len(best) > 0 {
		return best, nil
	}
	if len(f.Objects) == 0 {
		return nil, driver.Errorf(driver.NoBinaryForDevice, "the %s holds no device code, for %s or any other target", f.Format, targetName(device))
	}
	var targets []string
	for _, object := range f.Objects {
		targets = append(targets, targetName(object.Target))
	}
	slices.Sort(targets)
	return nil, driver.Errorf(driver.NoBinaryForDevice, "the code is for %s, but the device is %s", listSome(slices.Compact(targets)), targetName(device))
}

func targetName(t driver.Target) string {
	if t.Backend == driver.CPU && t.WarpSize != 0 {
		return fmt.Sprintf("%s (cpu, warp size %d)", t.Arch, t.WarpSize)
	}
	return fmt.Sprintf("%s (%s)", t.Arch, t.Backend)
}

const unfit = 0

// fit scores how well the object suits the device. Higher is better.
func (o *Object) fit(device driver.Target) int {
	switch {
	case o.Backend != device.Backend:
		return unfit
	case o.Backend == driver.NVIDIA:
		return nvidiaFit(o.Arch, device.Arch)
	case o.Backend == driver.AMD:
		return amdFit(o.Arch, device.Arch)
	case cpuFits(o, device):
		return 1
	}
	return unfit
}

type nvidiaArch struct {
	ptx    bool
	number int    // ten times the major version, plus the minor
	suffix string // "a" runs on this architecture alone, "f" on its family
}

func parseNVIDIAArch(name string) (arch nvidiaArch, ok bool) {
	kind, version, _ := strings.Cut(name, "_")
	digits := strings.TrimRight(version, "af")
	number, err := strconv.ParseUint(digits, 10, 10)
	arch = nvidiaArch{ptx: kind == "compute", number: int(number), suffix: version[len(digits):]}
	return arch, err == nil && (arch.ptx || kind == "sm")
}

func nvidiaFit(codeName, deviceName string) int {
	code, codeOK := parseNVIDIAArch(codeName)
	device, deviceOK := parseNVIDIAArch(deviceName)
	portable := code.ptx && code.suffix == ""
	switch {
	case !codeOK || !deviceOK || code.number > device.number,
		code.suffix == "a" && code.number != device.number,
		!portable && code.number/10 != device.number/10:
		return unfit
	}
	score := 1 + 2*code.number + len(code.suffix)
	if !code.ptx {
		score += 1 << 16 // PTX has yet to be compiled
	}
	return score
}

// amdGeneric lists the processors that run code for a generic target.
var amdGeneric = map[string][]string{
	"gfx9-generic":    {"gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"},
	"gfx9-4-generic":  {"gfx942", "gfx950"},
	"gfx10-1-generic": {"gfx1010", "gfx1011", "gfx1012", "gfx1013"},
	"gfx10-3-generic": {"gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"},
	"gfx11-generic":   {"gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"},
	"gfx12-generic":   {"gfx1200", "gfx1201"},
}

// amdFit compares target IDs such as gfx90a:sramecc+:xnack-. A feature that the
// code leaves out fits either setting.
func amdFit(codeID, deviceID string) int {
	code, device := strings.Split(codeID, ":"), strings.Split(deviceID, ":")
	for _, feature := range code[1:] {
		if !slices.Contains(device[1:], feature) {
			return unfit
		}
	}
	switch {
	case code[0] == device[0]:
		return 1<<16 + len(code)
	case slices.Contains(amdGeneric[code[0]], device[0]):
		return len(code)
	}
	return unfit
}
