// Package ptxcheck adds checks to PTX, so that a kernel finds its own bad accesses and races. Start with [Build].
//
// Before each group of accesses comes a quick test of their address, against the bounds of the argument or the
// array that it derives from. Only if that fails does the kernel call the exact check, which is in the folder
// runtime. A bad access is recorded and sent to harmless memory, so the context survives. While the host
// asks for it, a kernel also traces: it reports its accesses of shared memory to a race detector, and looks
// for poison in what it reads. Package layout has what the kernel and the host share.
package ptxcheck

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/internal/compile/ptxcheck/layout"
	"github.com/hiploader/hiploader/internal/text/ptx"
)

// Symbol names the [layout.Link] of a checked module.
const Symbol = "__hiploader_link"

// module is one file of PTX that is being rewritten.
type module struct {
	*ptx.Module
	sm        int // 90 for sm_90a
	variables map[string]*ptx.Variable
	functions map[string]*function
	ordered   []*function

	// What any function does.
	mentions  map[string]bool // the names that it uses other than to call them
	calls     map[string]bool
	mnemonics map[string]bool // as opcode and first modifier
	aborts    bool
	clusters  bool // whether a kernel runs in clusters of blocks
	// checks says that any access needs the exact check, and generic that one of those names no space.
	checks, generic bool

	description layout.Description
	places      map[layout.Place]int
	table       []int  // four words for each access
	hoisted     string // declarations that were in device functions
}

// Rewrite adds checks to PTX. registers may limit the registers of kernels, by name.
func Rewrite(text string, registers map[string]int) (*Checked, error) {
	parsed, err := ptx.Parse(text)
	if err != nil {
		return nil, err
	}
	m := &module{
		Module: parsed, variables: map[string]*ptx.Variable{}, functions: map[string]*function{},
		mentions: map[string]bool{}, calls: map[string]bool{}, mnemonics: map[string]bool{}, places: map[layout.Place]int{{}: 0},
		description: layout.Description{Files: []string{""}, Places: []layout.Place{{}}, Kernels: map[string]layout.Kernel{}},
	}
	if err := m.read(); err != nil {
		return nil, err
	}
	m.planTracing()
	return m.write(registers)
}

// systemCalls are the functions that the driver supplies.
var systemCalls = []string{"vprintf", "malloc", "free", "__assertfail"}

func (m *module) read() error {
	m.sm, _ = strconv.Atoi(strings.TrimRight(strings.TrimPrefix(strings.TrimPrefix(m.Target[0], "sm_"), "compute_"), "af"))
	if m.AddressBits != 64 {
		return errors.New("its addresses are not of 64 bits")
	}
	for v := range m.Variables {
		m.variables[v.Name] = v
		for name := range v.Initializer.Names {
			m.mentions[name] = true
		}
	}
	if m.variables[Symbol] != nil {
		return errors.New("it has checks already")
	}
	for source := range m.Functions {
		f, err := m.readFunction(source)
		if err != nil {
			return err
		}
		_, explicit := f.Tuning["explicitcluster"]
		m.clusters = m.clusters || explicit || f.Tuning["reqnctapercluster"] != nil
		m.functions[f.Name], m.ordered = f, append(m.ordered, f)
	}
	for _, item := range m.Items {
		if f := item.Function; f != nil && (m.calls[f.Name] || m.mentions[f.Name]) && m.functions[f.Name] == nil && !slices.Contains(systemCalls, f.Name) {
			return fmt.Errorf("it calls %s, which it does not define", f.Name)
		}
	}
	if m.mnemonics["setmaxnreg.dec"] {
		return errors.New("it moves registers between warps, which leaves none for checks")
	}
	return nil
}

// version is 84 for PTX 8.4.
func (m *module) version() int {
	n, _ := strconv.Atoi(strings.Replace(m.Version, ".", "", 1))
	return n
}

func (m *module) write(registers map[string]int) (*Checked, error) {
	var code strings.Builder
	code.WriteString(m.hoisted)
	for _, item := range m.Items {
		switch f := item.Function; {
		case f == nil || m.functions[f.Name] == nil:
			code.WriteString(item.Text)
		case f.Defined:
			code.WriteString(m.functions[f.Name].write(registers[f.Name]))
		case !f.Kernel:
			code.WriteString(m.functions[f.Name].header(f) + ";")
		}
		code.WriteString("\n")
	}
	m.description.Heap = m.calls["malloc"] || m.calls["free"]
	description, err := json.Marshal(m.description)
	if err != nil {
		return nil, err
	}
	version := m.Version
	if m.version() < 62 {
		version = "6.2"
	}
	// Line information is left out: it has served, and slows the assembler.
	target := slices.DeleteFunc(slices.Clone(m.Target), func(option string) bool { return option == "debug" })
	checked := &Checked{source: m.Module, head: fmt.Sprintf(".version %s\n.target %s\n.address_size 64\n", version, strings.Join(target, ", ")), code: code.String()}
	return checked, m.addRuntime(checked, description)
}
