package cpu

import (
	"cmp"
	"debug/elf"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/cpu/rewrite"
)

// The layouts of Kernel and Parameter in hiploader/cpu/kernel.h.
const (
	invokeField         = 8
	functionOffsetField = 16
	executionField      = 24
	launchBoundField    = 32
	parameterCountField = 36
	parametersField     = 40
	parameterSize       = 12
)

// recordSuffix ends the lowered name of a kernel's record, a static variable
// whose name begins with "_ZZ" and the kernel's own.
var recordSuffix = "E" + strconv.Itoa(len(rewrite.RecordName)) + rewrite.RecordName

// addManifest describes a linked image, and completes its kernels' records.
func (b *build) addManifest(image []byte, units []*unit, names []string) ([]byte, error) {
	l, err := readLinked(image)
	if err != nil {
		return nil, fmt.Errorf("reading what %s built: %w", b.path, err)
	}
	manifest := codeobject.CPUManifest{
		Version: codeobject.CPUVersion, Arch: b.options.level.Name, WarpSize: b.warpSize, Library: units[0].hostCode,
	}
	lowered := map[uint64]string{}
	for _, symbol := range l.symbols {
		if elf.ST_TYPE(symbol.Info) != elf.STT_OBJECT || symbol.Section == elf.SHN_UNDEF {
			continue
		}
		if strings.HasSuffix(symbol.Name, recordSuffix) {
			kernel, err := l.kernel(symbol)
			if err != nil {
				return nil, err
			}
			manifest.Kernels = append(manifest.Kernels, kernel)
			lowered[kernel.Address] = kernel.Name
		} else if label := codeobject.Label(symbol.Name); isDeviceVariable(symbol.Name, label, units) {
			global := codeobject.Global{Name: symbol.Name, Label: label, Size: int(symbol.Size)}
			manifest.Globals = append(manifest.Globals, codeobject.CPUGlobal{Global: global, Address: symbol.Value})
			lowered[symbol.Value] = symbol.Name
		}
	}
	slices.SortStableFunc(manifest.Kernels, func(a, b codeobject.CPUKernel) int { return cmp.Compare(a.Label, b.Label) })
	slices.SortStableFunc(manifest.Globals, func(a, b codeobject.CPUGlobal) int { return cmp.Compare(a.Label, b.Label) })

	manifest.Names = make(map[string]string, len(names))
	for i, name := range names {
		variable, _ := l.take(nameVariable + strconv.Itoa(i))
		if manifest.Names[name] = lowered[l.pointers[variable.Value]]; manifest.Names[name] == "" {
			return nil, &driver.CompileError{Message: fmt.Sprintf("the name expression %q is neither a __global__ function nor a __device__ or __constant__ variable", name)}
		}
	}
	text, err := json.Marshal(manifest)
	if err != nil {
		return nil, err
	}
	return l.withSection(codeobject.CPUSection, text)
}

func isDeviceVariable(lowered, label string, units []*unit) bool {
	if strings.HasPrefix(lowered, "_ZZ") || strings.HasPrefix(lowered, "_ZG") { // a static local, or a guard
		return false
	}
	name := unqualified(label)
	return slices.ContainsFunc(units, func(u *unit) bool { return u.rewritten.Variables[name] })
}

func unqualified(label string) string {
	if end := strings.IndexAny(label, "<["); end >= 0 {
		label = label[:end]
	}
	return label[strings.LastIndexByte(label, ':')+1:]
}

func (l *linked) kernel(record elf.Symbol) (codeobject.CPUKernel, error) {
	encoding := strings.TrimSuffix(strings.TrimPrefix(record.Name, "_ZZ"), recordSuffix)
	function, ok := l.take("_Z" + encoding)
	if !ok { // extern "C"
		function, ok = l.take(unqualified(codeobject.Label("_Z" + encoding)))
	}
	fields := l.contents(record)
	declared, typed := codeobject.ArgumentSignature(l.functions[l.pointers[record.Value+invokeField]])
	if !ok || len(fields) < parametersField {
		return codeobject.CPUKernel{}, &driver.CompileError{Message: "the compiler gave no symbol or no constant record for the kernel " + codeobject.Label("_Z"+encoding)}
	}
	le.PutUint64(fields[functionOffsetField:], function.Value-record.Value)

	params := make([]codeobject.Param, le.Uint32(fields[parameterCountField:]))
	if typed {
		copy(params, declared)
	}
	for i := range params {
		layout := fields[parametersField+i*parameterSize:]
		params[i].Offset, params[i].Size = int(le.Uint32(layout)), int(le.Uint32(layout[4:]))
		if params[i].Elem.Kind == codeobject.Named {
			params[i].Elem.Size = int(le.Uint32(layout[8:]))
		}
	}
	return codeobject.CPUKernel{
		Address: function.Value, Record: record.Value,
		Kernel: codeobject.Kernel{
			Name: function.Name, Label: codeobject.Label(function.Name), Params: params,
			MaxThreads: int(le.Uint32(fields[launchBoundField:])), StaticShared: l.staticShared(encoding),
			Execution: l.text(l.pointers[record.Value+executionField]),
		},
	}, nil
}
