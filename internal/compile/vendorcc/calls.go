package vendorcc

import (
	"debug/elf"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

var (
	//go:embed shim/calls.c
	callsSource string

	runtimeCall = lazy.Regexp(`^cuda[A-Z]\w+$`)
	// givesNoError matches the runtime's functions that return something else than an error code.
	givesNoError = lazy.Regexp(`^cuda(GetErrorName|GetErrorString|CreateChannelDesc)$`)
	// allocates matches those whose first argument receives memory that is to be freed.
	allocates = lazy.Regexp(`^cuda(Malloc(Managed|Host|Pitch|Async|FromPoolAsync)?|HostAlloc)(_ptsz)?$`)
)

// wrapCalls returns the source that wraps the calls which the objects make of CUDA's runtime, and the linker's options for it.
func (nvcc) wrapCalls(b *build, objects []string) (source driver.SourceFile, linker []string) {
	called := map[string]bool{}
	for _, object := range objects {
		for _, symbol := range symbolsOf(object, (*elf.File).Symbols) {
			called[symbol.Name] = called[symbol.Name] || symbol.Section == elf.SHN_UNDEF && runtimeCall().MatchString(symbol.Name)
		}
	}
	taken := wrappedByRefusals()
	text := callsSource
	runtime, _ := b.kit.Library("libcudart.so") // without it, no call is known to be the runtime's
	for _, symbol := range symbolsOf(runtime, (*elf.File).DynamicSymbols) {
		name := symbol.Name
		if !called[name] || slices.Contains(taken, name) || givesNoError().MatchString(name) {
			continue
		}
		macro := "WRAP"
		if allocates().MatchString(name) {
			macro = "WRAP_ALLOCATION"
		}
		text, taken = text+fmt.Sprintf("%s(%s)\n", macro, name), append(taken, name)
	}
	return driver.SourceFile{Path: shimFolder + "calls.c", Text: text}, []string{"-Wl,--wrap=" + strings.Join(taken, ",--wrap=")}
}

func wrappedByRefusals() (names []string) {
	for _, match := range wrapped().FindAllStringSubmatch(refusalsSource, -1) {
		names = append(names, match[1]+match[2])
	}
	return names
}

// symbolsOf returns none for a file that cannot be read, such as an object of LLVM's bitcode.
func symbolsOf(path string, table func(*elf.File) ([]elf.Symbol, error)) []elf.Symbol {
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	symbols, _ := table(file)
	return symbols
}
