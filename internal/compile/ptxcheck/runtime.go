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

// What the runtime reads of a module.
const (
	accessesVariable = ".global .align 16 .s32 __hiploader_accesses[]"
	boundsVariable   = ".global .align 16 .u64 __hiploader_variables[]"
)

func linkVariable() string {
	return fmt.Sprintf(".const .align 8 .u64 %s[%d]", Symbol, reflect.TypeFor[layout.Link]().Size()/8)
}

// addRuntime gives checked code the functions that it calls, and the tables that those read.
func (m *module) addRuntime(c *Checked, description []byte) error {
	files := []string{"bounds.ptx"}
	if m.description.Heap {
		files = append(files, "heap.ptx")
	}
	if m.description.CellSize > 0 {
		files = append(files, "races.ptx")
	}
	variables, managed := m.namedVariables()
	var runtime strings.Builder
	for _, file := range files {
		if err := runtimeTemplates().ExecuteTemplate(&runtime, file, m.runtimeValues(variables, managed)); err != nil {
			return err
		}
	}
	words := make([]int64, (len(description)+7)/8)
	if _, err := binary.Decode(append(description, make([]byte, 7)...), binary.LittleEndian, words); err != nil {
		return err
	}
	c.tables = fmt.Sprintf(`.visible %s = {%s};
.global .align 8 .s64 __hiploader_description[] = {%s};
.visible %s = {generic(__hiploader_description), %d};
`, accessesVariable, list(append(m.table, 0)), list(words), linkVariable(), len(description))
	var bounds strings.Builder
	for _, v := range variables {
		fmt.Fprintf(&bounds, "generic(%s), %d, ", v.Name, v.Bytes)
	}
	c.code += fmt.Sprintf(".visible %s = {%s0, 0};\n", boundsVariable, &bounds)
	c.runtime = runtime.String()
	// With a heap or managed variables, the runtime names something of this module's own.
	c.separable = !m.description.Heap && len(managed) == 0 && linksAlike(m.Module)
	return nil
}

// namedVariables lists those that the code may access. The address of one that is managed is no constant.
func (m *module) namedVariables() (variables, managed []*ptx.Variable) {
	for v := range m.Variables {
		switch {
		case !m.mentions[v.Name] || v.Bytes == 0 || v.Space != "global" && v.Space != "const":
		case v.Managed:
			managed = append(managed, v)
		default:
			variables = append(variables, v)
		}
	}
	return variables, managed
}

func list[T int | int64](numbers []T) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ",")
}

func (m *module) runtimeValues(variables, managed []*ptx.Variable) map[string]any {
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
	return map[string]any{
		"GridBarrier": m.mentions["%envreg1"], "Checks": m.checks, "Generic": m.generic, "BadShared": layout.BadShared, "EntryShift": entryShift, "AlignmentShift": alignmentShift, "Scope": scope, "OpenSpaces": openSpaces, "Variables": len(variables) > 0, "Managed": managed,
		"Aborts": m.aborts, "Heap": m.description.Heap, "Malloc": m.calls["malloc"], "Free": m.calls["free"],
		"CellSize": m.description.CellSize, "CellBits": 8 * m.description.CellSize, "CellBytes": layout.CellBytes,
		"Hash": hash, "SharedMask": sharedMask, "ReservedShared": reservedShared, "Poison": driver.Poison * 0x01010101,
		"AddressBits": layout.AddressBits, "MaxSpan": layout.MaxSpan, "HeapShadowBytes": layout.HeapShadowBytes,
		"MaxRecords": len(layout.Report{}.Records), "RecordBytes": reflect.TypeFor[layout.Record]().Size(), "AssertionBytes": len(layout.Report{}.Assertion),
		"BadAccess": layout.BadAccess, "DataRace": layout.DataRace, "SuspectedRace": layout.SuspectedRace, "PoisonRead": layout.PoisonRead,
		"AlignmentMask": alignmentMask, "Last": flagLast, "Reads": flagReads, "Writes": flagWrites, "Update": flagUpdate, "Value": flagValue,
	}
}
