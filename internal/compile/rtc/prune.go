package rtc

import (
	"bytes"
	"debug/elf"
	"maps"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/internal/text/ptx"
)

// manyUnused is how many unused variables are worth another run of the assembler.
const manyUnused = 64

// prune takes out the unused constants of libraries' headers. NVRTC emits over a thousand for CUB, which make a
// module ten times as slow to load. The cubin is replaced only by one with the same instructions.
func (b *build) prune(t translation) translation {
	if bytes.Count(t.ptx, []byte("\n.global")) < manyUnused {
		return t
	}
	file, err := codeobject.Read(t.image)
	if err != nil {
		return t
	}
	listed := map[string]bool{}
	for _, global := range file.Objects[0].Globals {
		listed[global.Name] = true
	}
	text, removed, err := ptx.Prune(string(t.ptx), func(name string) bool { return listed[name] || slices.Contains(t.lowered, name) })
	if err != nil || removed < manyUnused {
		return t
	}
	t.ptx = []byte(text)
	options := b.assemblerOptions()
	if strings.Contains(text, "\t.loc\t") {
		options = append(options, "--generate-line-info")
	}
	if cubin, err := readFile(b.assemble("pruned", text, options...)); err == nil && sameInstructions(cubin, t.image) {
		t.image = cubin
	}
	return t
}

func sameInstructions(a, b []byte) bool {
	first := instructions(a)
	return len(first) > 0 && maps.EqualFunc(first, instructions(b), bytes.Equal)
}

// instructions has each function's, by its section. It is nil for a cubin that cannot be read.
func instructions(cubin []byte) map[string][]byte {
	file, err := elf.NewFile(bytes.NewReader(cubin))
	if err != nil {
		return nil
	}
	code := map[string][]byte{}
	for _, section := range file.Sections {
		if section.Flags&elf.SHF_EXECINSTR == 0 {
			continue
		}
		if code[section.Name], err = section.Data(); err != nil {
			return nil
		}
	}
	return code
}
