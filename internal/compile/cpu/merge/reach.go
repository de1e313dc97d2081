package merge

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"
)

// target is the instrumented section that a relocation in s refers to, or nil if another library has it.
func (m *merger) target(s *section, r elf.Rela64) *section {
	to := s.object.symbols[elf.R_SYM64(r.Info)]
	if !to.local() && to.Name != 0 && m.globals[to.name] != nil {
		to = m.globals[to.name]
	}
	return to.section
}

// reach lists the sections that some lead to, and the symbols that those import.
func (m *merger) reach(roots ...*section) (sections []*section, imports []string) {
	seen := map[*section]bool{}
	add := func(s *section) {
		if !seen[s] {
			seen[s], sections = true, append(sections, s)
		}
	}
	for _, root := range roots {
		add(root)
	}
	for i := 0; i < len(sections); i++ {
		s := sections[i]
		for _, r := range s.references() {
			if target := m.target(s, r); target != nil {
				add(target)
			} else {
				imports = append(imports, s.object.symbols[elf.R_SYM64(r.Info)].name)
			}
		}
	}
	return sections, imports
}

// allocators start the names of the functions that give out memory: C's, and each operator new.
var allocators = []string{"malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign", "_Znw", "_Zna"}

func startsWithAny(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func (m *merger) findKernels() {
	for _, o := range m.objects {
		defined := func(name string) bool { return o.byName[name] != nil }
		for name, s := range o.byName {
			if function, ok := m.Kernel(name, defined); ok {
				m.result.Kernels[name] = m.describe(m.result.Kernels[name], s.section, o.byName[function].section)
			} else if elf.ST_TYPE(s.Info) == elf.STT_OBJECT && m.Device(name) {
				m.describe(Kernel{}, s.section) // a kernel may be given its address
			}
		}
	}
}

// describe marks what the roots lead to as reached, and adds what that shows to k.
func (m *merger) describe(k Kernel, roots ...*section) Kernel {
	sections, imports := m.reach(roots...)
	for _, s := range sections {
		m.reached[s] = true
		switch {
		case m.isShared(s):
			k.Shared = append(k.Shared, s.owner.name)
		case s.owner == nil, s.has(elf.SHF_TLS), !s.has(elf.SHF_WRITE), strings.HasPrefix(s.name, ".data.rel.ro"):
		case isRuntime(s.owner.name), m.counterpart(s) != nil:
			m.result.Variables[s.owner.name] = true
		case !strings.HasPrefix(s.owner.name, ".L"):
			k.Refusal, m.result.OtherMemory = "it has the static variable "+label(s), true
		}
	}
	for _, name := range imports {
		if startsWithAny(name, "__tsan_", "__ubsan_") {
			k.Refusal = "the checker lacks the compiler's hook " + name
		}
		m.result.OtherMemory = m.result.OtherMemory || startsWithAny(name, allocators...)
	}
	k.Shared = sortedSet(k.Shared)
	return k
}

// checkFunctionPointers fails if a function that is called through a pointer could tell which copy has called
// it. A pointer leads to the plain function, whose threadIdx and shared memory are not the instrumented caller's.
func (m *merger) checkFunctionPointers() error {
	var culprits []string
	for s := range m.reached {
		for _, r := range s.references() {
			function := m.target(s, r)
			if function == nil || function == s || !function.has(elf.SHF_EXECINSTR) || s.isCall(r) || function.owner == nil || isRuntime(function.owner.name) {
				continue
			}
			if m.usesThreadState(function) {
				culprits = append(culprits, label(function))
			}
		}
	}
	if len(culprits) > 0 {
		return fmt.Errorf("%s may be called through a pointer, and uses threadIdx, shared memory, a barrier or an assertion", slices.Min(culprits))
	}
	return nil
}

// usesThreadState leaves out the hooks, which the plain function does not call.
func (m *merger) usesThreadState(function *section) bool {
	seen := map[*section]bool{}
	var uses func(s *section) bool
	uses = func(s *section) bool {
		if s == nil || seen[s] || s.name == HookSection || s.owner != nil && strings.HasPrefix(s.owner.name, "__ubsan_") {
			return false
		}
		seen[s] = true
		return s.has(elf.SHF_TLS) || slices.ContainsFunc(s.references(), func(r elf.Rela64) bool { return uses(m.target(s, r)) })
	}
	return uses(function)
}

// HookSection holds the entry points that the compiler's instrumentation calls.
const HookSection = ".text.hiploader_hooks"
