// Package merge lets two compiles of the same sources be linked into one library: the plain one, and
// the instrumented one that checked mode runs for some blocks. It edits their object files so that
// both have their own code and thread-local variables, and share all other variables.
//
// The instrumented objects must have a section for each function and each variable, and the plain ones for each variable.
package merge

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/codeobject"
)

// Suffix ends the name of each symbol that the instrumented objects define.
const Suffix = ".checked"

// Pair is the two object files of one source. Plain is nil for one whose copies share nothing.
type Pair struct{ Plain, Instrumented []byte }

// Names says what the sources' lowered names stand for.
type Names struct {
	// Kernel gives the function that a kernel's record describes. It is given each name, and a way to ask for others.
	Kernel func(record string, defined func(string) bool) (function string, ok bool)
	// Shared is true for a __shared__ variable, and Device for a __device__ or __constant__ one.
	Shared, Device func(string) bool
}

// Result describes the instrumented code.
type Result struct {
	// Kernels are by the names of their records. Static ones of several sources may share a name.
	Kernels map[string]Kernel
	// Variables are the names of those that kernels may use, and that are not thread-local.
	Variables map[string]bool
	// OtherMemory is set if kernels may get memory that the driver does not know of, as from malloc.
	OtherMemory bool
	// Padding is how many unused bytes lie on each side of a __shared__ variable.
	Padding uint64
}

// Kernel describes the instrumented copy of a kernel.
type Kernel struct {
	Shared  []string // the variables that it may use
	Refusal string   // why it must not run, if so
}

type merger struct {
	Names
	plainOf          map[*object]*object
	objects          []*object // the instrumented ones
	globals, inPlain map[string]*symbol
	reached          map[*section]bool
	result           Result
}

// Objects changes the pairs in place. After an error they are as they were.
func Objects(pairs []Pair, names Names) (Result, error) {
	m := &merger{
		Names: names, plainOf: map[*object]*object{}, globals: map[string]*symbol{}, inPlain: map[string]*symbol{},
		reached: map[*section]bool{},
		result:  Result{Kernels: map[string]Kernel{}, Variables: map[string]bool{}},
	}
	for _, pair := range pairs {
		plain := &object{}
		instrumented, err := readObject(pair.Instrumented)
		if pair.Plain != nil && err == nil {
			plain, err = readObject(pair.Plain)
		}
		if err != nil {
			return Result{}, err
		}
		m.objects, m.plainOf[instrumented] = append(m.objects, instrumented), plain
		addGlobals(m.globals, instrumented)
		addGlobals(m.inPlain, plain)
	}
	m.findKernels()
	if err := m.checkFunctionPointers(); err != nil {
		return Result{}, err
	}
	for unit, o := range m.objects {
		m.redirect(o, unit)
	}
	m.padShared()
	m.padVariables()
	for i, o := range m.objects {
		m.dropUnused(o)
		m.rename(o)
		if pairs[i].Instrumented = o.bytes(); pairs[i].Plain != nil {
			pairs[i].Plain = m.plainOf[o].bytes()
		}
	}
	return m.result, nil
}

func addGlobals(globals map[string]*symbol, o *object) {
	for _, s := range o.symbols {
		if s.section != nil && !s.local() && globals[s.name] == nil {
			globals[s.name] = s
		}
	}
}

// isRuntime is true for what our headers define, and for the records of kernels.
func isRuntime(name string) bool {
	return strings.HasPrefix(strings.TrimLeft(name, "_ZNKL"), "11__hiploader") || strings.Contains(name, "__hiploader_")
}

// counterpart is the plain copy of what a section holds, or nil. A name with a dot is the optimiser's own.
func (m *merger) counterpart(s *section) *symbol {
	own := s.owner
	if own == nil || s.has(elf.SHF_TLS) || isRuntime(own.name) || strings.Contains(own.name, ".") || !strings.HasSuffix(s.name, "."+own.name) {
		return nil
	}
	plain := m.plainOf[s.object].byName[own.name]
	if plain == nil && !own.local() {
		plain = m.inPlain[own.name]
	}
	if plain != nil && plain.Size != own.Size && !s.has(elf.SHF_EXECINSTR) {
		return nil
	}
	return plain
}

// redirect points each use of a variable, and each pointer to a function, at the plain copy.
// So no instrumented code is ever reached from plain code.
func (m *merger) redirect(o *object, unit int) {
	added := map[*symbol]uint32{}
	for _, s := range o.sections {
		if !m.reached[s] {
			continue
		}
		for i, r := range s.references() {
			target := m.target(s, r)
			if target == nil || target.has(elf.SHF_EXECINSTR) && s.isCall(r) {
				continue
			}
			plain := m.counterpart(target)
			if plain == nil {
				continue
			}
			if added[plain] == 0 {
				name := plain.name
				if plain.local() {
					alias := plain.Sym64
					alias.Info, alias.Other = elf.ST_INFO(elf.STB_GLOBAL, elf.STT_NOTYPE), byte(elf.STV_HIDDEN)
					name = fmt.Sprint(name, ".plain", unit, ".", len(added))
					plain.section.object.add(name, alias)
				}
				added[plain] = o.add(name, elf.Sym64{})
			}
			s.relocations[i].Info = elf.R_INFO(added[plain], elf.R_TYPE64(r.Info))
		}
	}
}

// padShared leaves unused bytes on both sides of each __shared__ variable, so that an overrun lands in no other.
// Each thread that runs a kernel has to clear them all, which bounds their sum.
func (m *merger) padShared() {
	const least, most, sum, alignment = 256, 32 << 10, 1 << 20, 128
	var shared []*section
	for _, o := range m.objects {
		for _, s := range o.sections {
			if m.isShared(s) {
				shared = append(shared, s)
			}
		}
	}
	pad := uint64(min(max(sum/2/max(len(shared), 1), least), most)) &^ (alignment - 1)
	m.result.Padding = pad
	for _, s := range shared {
		s.Addralign = max(s.Addralign, alignment)
		before := (pad + s.Addralign - 1) &^ (s.Addralign - 1)
		s.owner.Value, s.Size = before, before+s.Size+pad
	}
}

// padVariables keeps an overrun of a __device__ variable out of the next one.
func (m *merger) padVariables() {
	for _, o := range m.objects {
		for _, s := range m.plainOf[o].sections {
			if s.owner != nil && m.result.Variables[s.owner.name] && strings.HasSuffix(s.name, "."+s.owner.name) {
				s.grow(codeobject.CPUVariablePadding)
			}
		}
	}
}

func (m *merger) isShared(s *section) bool {
	return s.has(elf.SHF_TLS) && s.is(elf.SHT_NOBITS) && s.owner != nil && m.Shared(s.owner.name)
}

// dropUnused removes the host code's constructors, and the variables that have a plain copy. Unused
// functions stay, since the tables for unwinding describe them, but they no longer need any symbol.
func (m *merger) dropUnused(o *object) {
	for _, s := range o.sections {
		switch {
		case !s.has(elf.SHF_ALLOC), s.has(elf.SHF_MERGE), s.is(elf.SHT_NOTE), s.name == ".eh_frame", strings.Contains(s.name, "DW.ref."):
		case s.has(elf.SHF_EXECINSTR), strings.HasPrefix(s.name, ".gcc_except_table"):
			if !m.isKept(s) {
				s.dropReferences()
			}
		case !m.isKept(s), m.counterpart(s) != nil:
			s.dropReferences()
			s.Size = 0
		}
	}
}

// isKept is also true for a copy of an inline function that the linker may pick in place of the one that was reached.
func (m *merger) isKept(s *section) bool {
	return m.reached[s] || s.owner != nil && !s.owner.local() && m.reached[m.globals[s.owner.name].section]
}

func (m *merger) rename(o *object) {
	signatures := map[*symbol]bool{}
	for _, s := range o.sections {
		if s.is(elf.SHT_GROUP) {
			signatures[o.symbols[s.Info]] = true
		}
	}
	for _, s := range o.symbols {
		defined := s.section != nil || signatures[s] || s.Name != 0 && m.globals[s.name] != nil
		if s.name != "" && !s.isMapping() && defined {
			if s.name += Suffix; !s.local() {
				s.Other = byte(elf.STV_HIDDEN)
			}
		}
	}
}

func label(s *section) string { return codeobject.Label(s.owner.name) }

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
