package codeobject

import (
	"cmp"
	"debug/elf"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// NVIDIA does not document cubins. This is what its tools write.
const (
	cubinEntry = 0x10 // in a kernel's st_other

	attributeMaxThreads = 0x05
	attributeRequired   = 0x10 // the one block shape that the kernel takes
	attributeFrameSize  = 0x11 // in .nv.info, after a symbol's index
	attributeRegisters  = 0x2f // likewise
	attributeParam      = 0x17
	attributeLargeParam = 0x45
	compatOneArch       = 0x09 // in .nv.compat: the code is for sm_90a or the like

	nvidiaWarpSize = 32
)

func readCubin(f *elfFile) (*Object, error) {
	object := &Object{
		Format: FormatCubin,
		Target: driver.Target{Backend: driver.NVIDIA, Arch: cubinArch(f), WarpSize: nvidiaWarpSize},
	}
	object.Stateless = cubinIsStateless(f)
	seen, counts, reserved, index := map[string]bool{}, cubinCounts(f), reservedShared(f), -1
	for symbol := range f.symbols(elf.SHT_SYMTAB) {
		if index++; symbol.section == nil || symbol.kind == elf.STT_SECTION || seen[symbol.name] {
			continue
		}
		seen[symbol.name] = true
		switch {
		case symbol.kind == elf.STT_FUNC && symbol.other&cubinEntry != 0:
			kernel, err := cubinKernel(f, symbol.name, reserved)
			if err != nil {
				return nil, err
			}
			if registers := counts[[2]int{attributeRegisters, index}]; registers > 0 {
				kernel.Resources = kernel.resources(object.Target, registers, counts[[2]int{attributeFrameSize, index}])
			}
			object.Kernels = append(object.Kernels, kernel)
		case isCubinVariable(symbol):
			object.Globals = append(object.Globals, Global{Name: symbol.name, Size: int(symbol.size)})
		}
	}
	sortKernels(object.Kernels)
	return object, nil
}

// cubinCounts holds the registers and the stack frame of each function, by attribute and symbol.
func cubinCounts(f *elfFile) map[[2]int]int {
	counts := map[[2]int]int{}
	if info := f.section(".nv.info"); info != nil {
		for attribute, value := range cubinAttributes(info.data) {
			if (attribute == attributeRegisters || attribute == attributeFrameSize) && len(value) == 8 {
				counts[[2]int{int(attribute), int(le.Uint32(value))}] = int(le.Uint32(value[4:]))
			}
		}
	}
	return counts
}

// sortKernels gives an order that does not depend on the compiler's.
func sortKernels(kernels []Kernel) {
	slices.SortFunc(kernels, func(a, b Kernel) int { return cmp.Compare(a.Name, b.Name) })
}

func cubinArch(f *elfFile) string {
	number, oneArch := f.flags&0xff, f.flags&0x800 != 0
	if f.abiVersion >= 8 {
		number, oneArch = f.flags>>8&0xff, f.flags&0x8 != 0
	}
	if compat := f.section(".nv.compat"); compat != nil {
		for attribute, value := range cubinAttributes(compat.data) {
			oneArch = oneArch || attribute == compatOneArch && value[0] != 0
		}
	}
	arch := "sm_" + strconv.Itoa(int(number))
	if oneArch {
		arch += "a"
	}
	return arch
}

func isCubinVariable(symbol elfSymbol) bool {
	section := symbol.section.name
	return symbol.size > 0 && !isNVIDIAInternal(symbol.name) &&
		(strings.HasPrefix(section, ".nv.global") || section == ".nv.constant3")
}

// cubinIsStateless allows for a few one-byte constants, which NVRTC emits for this project's headers.
func cubinIsStateless(f *elfFile) bool {
	const mostConstants = 16
	constants := 0
	for symbol := range f.symbols(elf.SHT_SYMTAB) {
		if symbol.section == nil || symbol.size == 0 || !strings.HasPrefix(symbol.section.name, ".nv.global") {
			continue
		}
		ours := strings.HasPrefix(symbol.name, "_ZN14__hip_internal17integral_constantI") || strings.HasPrefix(symbol.name, "_Z21__hiploader_signatureI")
		if constants++; !ours || symbol.size > 1 || constants > mostConstants {
			return false
		}
	}
	return f.section(".nv.constant3") == nil
}

// These mark string literals, and the constants in libraries' headers.
var (
	internalPrefixes   = []string{"$", "__unnamed_", "__cudart_", "_ZNSt", "_Z15__cccl_requiresI", "_ZN15__cccl_internal"}
	internalNamespaces = []string{"11__hiploader", "14__hip_internal", "4cuda3std", "4cuda3__", "2nv6target", "18cooperative_groups"}
	cubOrThrust        = lazy.Regexp(`^_ZN(?:\d+_INTERNAL_\w+)?(?:4cuda3ptx|3cub\d+CUB_|6thrust\d+THRUST_)`)
)

func isNVIDIAInternal(name string) bool {
	return slices.ContainsFunc(internalPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) ||
		strings.HasPrefix(name, "_ZN") && slices.ContainsFunc(internalNamespaces, func(scope string) bool { return strings.Contains(name, scope) }) ||
		cubOrThrust().MatchString(name)
}

// reservedShared is the driver's part of each kernel's shared section, which linked code has from sm_90.
func reservedShared(f *elfFile) int {
	for symbol := range f.symbols(elf.SHT_SYMTAB) {
		if symbol.name == ".nv.reservedSmem.offset0" && f.kind == elf.ET_EXEC {
			return 1024
		}
	}
	return 0
}

func cubinKernel(f *elfFile, name string, reserved int) (Kernel, error) {
	kernel := Kernel{Name: name}
	info := f.section(".nv.info." + name)
	if info == nil {
		return kernel, errTruncated
	}
	for attribute, value := range cubinAttributes(info.data) {
		switch attribute {
		case attributeParam:
			kernel.addCubinParam(value, int(le.Uint32(value[8:])>>18))
		case attributeLargeParam:
			kernel.addCubinParam(value, int(le.Uint16(value[8:])))
		case attributeMaxThreads, attributeRequired:
			kernel.limitBlock([3]int{int(le.Uint32(value)), int(le.Uint32(value[4:])), int(le.Uint32(value[8:]))}, attribute == attributeRequired)
		}
	}
	slices.SortFunc(kernel.Params, func(a, b Param) int { return cmp.Compare(a.Offset, b.Offset) })
	if shared := f.section(".nv.shared." + name); shared != nil {
		kernel.StaticShared = max(0, int(shared.size)-reserved)
	}
	return kernel, nil
}

// limitBlock records a .maxntid directive, or a .reqntid if the shape is required.
func (k *Kernel) limitBlock(shape [3]int, required bool) {
	if k.MaxThreads = shape[0] * shape[1] * shape[2]; required {
		k.RequiredBlock = shape
	}
}

func (k *Kernel) addCubinParam(record []byte, size int) {
	param := Param{Offset: int(le.Uint16(record[6:])), Type: Type{Size: size}}
	if size != pointerSize {
		param.Kind = ByValue
	}
	k.Params = append(k.Params, param)
}

// cubinAttributes lists records of a format, an attribute, and either a 16-bit
// value or the length of one that follows.
func cubinAttributes(records []byte) iter.Seq2[byte, []byte] {
	const formatSized = 4
	return func(yield func(byte, []byte) bool) {
		for len(records) > 0 {
			format, attribute, value, rest := records[0], records[1], records[2:4:4], records[4:]
			if format == formatSized {
				value = span(rest, 0, uint64(le.Uint16(value)))
				rest = rest[len(value):]
			}
			if !yield(attribute, value) {
				return
			}
			records = rest
		}
	}
}
