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
	"github.com/hiploader/hiploader/internal/compile/cpu/merge"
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
	var records []string
	for _, symbol := range l.symbols {
		if elf.ST_TYPE(symbol.Info) != elf.STT_OBJECT || symbol.Section == elf.SHN_UNDEF || strings.HasSuffix(symbol.Name, merge.Suffix) {
			continue
		}
		if strings.HasSuffix(symbol.Name, recordSuffix) {
			kernel, err := l.kernel(symbol)
			if err != nil {
				return nil, err
			}
			manifest.Kernels, records = append(manifest.Kernels, kernel), append(records, symbol.Name)
			lowered[kernel.Address] = kernel.Name
		} else if label := codeobject.Label(symbol.Name); isDeviceVariable(symbol.Name, label, units) {
			global := codeobject.Global{Name: symbol.Name, Label: label, Size: int(symbol.Size)}
			manifest.Globals = append(manifest.Globals, codeobject.CPUGlobal{Global: global, Address: symbol.Value})
			lowered[symbol.Value] = symbol.Name
		}
	}
	if err := b.describeChecks(l, &manifest, records); err != nil {
		return nil, err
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

// encodingOf is a kernel's lowered name without its "_Z", given that of its record.
func encodingOf(record string) string {
	return strings.TrimSuffix(strings.TrimPrefix(record, "_ZZ"), recordSuffix)
}

// kernelOfRecord finds the function that a record describes.
func kernelOfRecord(record string, defined func(string) bool) (function string, ok bool) {
	if !strings.HasSuffix(record, recordSuffix) {
		return "", false
	}
	if function = "_Z" + encodingOf(record); !defined(function) { // extern "C"
		function = unqualified(codeobject.Label(function))
	}
	return function, defined(function)
}

// completeRecord points a record at its function. The names of both end with suffix.
func (l *linked) completeRecord(record elf.Symbol, suffix string) (elf.Symbol, error) {
	name, _ := kernelOfRecord(strings.TrimSuffix(record.Name, suffix), func(name string) bool { return len(l.byName[name+suffix]) > 0 })
	function, ok := l.take(name + suffix)
	fields := l.contents(record)
	if !ok || len(fields) < parametersField {
		return function, &driver.CompileError{Message: "the compiler gave no symbol or no constant record for the kernel " + codeobject.Label(name)}
	}
	le.PutUint64(fields[functionOffsetField:], function.Value-record.Value)
	return function, nil
}

func (l *linked) kernel(record elf.Symbol) (codeobject.CPUKernel, error) {
	function, err := l.completeRecord(record, "")
	if err != nil {
		return codeobject.CPUKernel{}, err
	}
	fields := l.contents(record)
	declared, typed := codeobject.ArgumentSignature(l.functions[l.pointers[record.Value+invokeField]])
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
			MaxThreads: int(le.Uint32(fields[launchBoundField:])), StaticShared: l.staticShared(encodingOf(record.Name)),
			Execution: l.text(l.pointers[record.Value+executionField]),
		},
	}, nil
}
