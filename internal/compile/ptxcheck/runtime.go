package ptxcheck

import (
	"embed"
	"encoding/binary"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"text/template"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/ptxcheck/layout"
	"github.com/hiploader/hiploader/internal/text/lazy"
	"github.com/hiploader/hiploader/internal/text/ptx"
)

//go:embed runtime
var runtimeFiles embed.FS

var runtimeTemplates = sync.OnceValue(func() *template.Template {
	offsets := template.FuncMap{"link": link, "state": stateOffset, "report": offsetIn[layout.Report], "record": offsetIn[layout.Record]}
	return template.Must(template.New("").Funcs(offsets).Option("missingkey=error").ParseFS(runtimeFiles, "runtime/*.ptx"))
})

const (
	hash = 0x9E3779B1
	// sharedMask leaves of a shared address the offset in its block's memory.
	sharedMask = 1<<24 - 1
)

func offsetIn[T any](name string) (offset int) {
	t := reflect.TypeFor[T]()
	field, _ := t.FieldByName(name)
	for i := range field.Index {
		offset += int(t.FieldByIndex(field.Index[:i+1]).Offset)
	}
	return offset
}

func stateOffset(name string) int { return offsetIn[layout.State](name) }

// link is the address of a field of the module's link.
func link(name string) string { return fmt.Sprintf("%s+%d", Symbol, offsetIn[layout.Link](name)) }

var runtimeHeader = lazy.Regexp(`(?m)^\.func .*$`)

// runtime returns what a checked module needs before its own text, and after it.
func (m *module) runtime(description []byte) (declarations, definitions string, err error) {
	files := []string{"bounds.ptx"}
	if m.description.Heap {
		files = append(files, "heap.ptx")
	}
	if m.description.CellSize > 0 {
		files = append(files, "races.ptx")
	}
	var code, head strings.Builder
	for _, file := range files {
		if err := runtimeTemplates().ExecuteTemplate(&code, file, m.runtimeValues()); err != nil {
			return "", "", err
		}
	}
	for _, header := range runtimeHeader().FindAllString(code.String(), -1) {
		head.WriteString(header + ";\n")
	}
	words := make([]int64, (len(description)+7)/8)
	if _, err := binary.Decode(append(description, make([]byte, 7)...), binary.LittleEndian, words); err != nil {
		return "", "", err
	}
	fmt.Fprintf(&head, `.global .align 16 .s32 __hiploader_accesses[] = {%s};
.global .align 8 .s64 __hiploader_description[] = {%s};
.visible .const .align 8 .u64 %s[%d] = {generic(__hiploader_description), %d};
`, list(append(m.table, 0)), list(words), Symbol, reflect.TypeFor[layout.Link]().Size()/8, len(description))
	return head.String(), code.String(), nil
}

func list[T int | int64](numbers []T) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ",")
}

func (m *module) runtimeValues() map[string]any {
	scope := "volatile"
	if m.sm >= 70 {
		scope = "relaxed.cta" // which the multiprocessor's own cache serves
	}
	var openSpaces []string
	if m.mnemonics["cvta.param"] {
		openSpaces = append(openSpaces, "param")
	}
	if m.mnemonics["mapa.u64"] || m.mnemonics["cvta.shared::cluster"] {
		openSpaces = append(openSpaces, "shared::cluster")
	}
	var variables, managed []*ptx.Variable // the address of one that is managed is no constant
	for v := range m.Variables {
		switch {
		case !m.mentions[v.Name] || v.Bytes == 0 || v.Space != "global" && v.Space != "const":
		case v.Managed:
			managed = append(managed, v)
		default:
			variables = append(variables, v)
		}
	}
	return map[string]any{
		"GridBarrier": m.mentions["%envreg1"], "Checks": m.checks, "Generic": m.generic, "BadShared": layout.BadShared, "EntryShift": entryShift, "AlignmentShift": alignmentShift, "Scope": scope, "OpenSpaces": openSpaces, "Variables": variables, "Managed": managed,
		"Aborts": m.aborts, "Heap": m.description.Heap, "Malloc": m.calls["malloc"], "Free": m.calls["free"],
		"CellSize": m.description.CellSize, "CellBits": 8 * m.description.CellSize, "CellBytes": layout.CellBytes,
		"Hash": hash, "SharedMask": sharedMask, "ReservedShared": reservedShared, "Poison": driver.Poison * 0x01010101,
		"AddressBits": layout.AddressBits, "MaxSpan": layout.MaxSpan, "HeapShadowBytes": layout.HeapShadowBytes,
		"MaxRecords": len(layout.Report{}.Records), "RecordBytes": reflect.TypeFor[layout.Record]().Size(), "AssertionBytes": len(layout.Report{}.Assertion),
		"BadAccess": layout.BadAccess, "DataRace": layout.DataRace, "SuspectedRace": layout.SuspectedRace, "PoisonRead": layout.PoisonRead,
		"AlignmentMask": alignmentMask, "Last": flagLast, "Reads": flagReads, "Writes": flagWrites, "Update": flagUpdate, "Value": flagValue,
	}
}
