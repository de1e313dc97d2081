package interpose

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/text/lazy"
	"github.com/hiploader/hiploader/internal/text/ptx"
)

var (
	// compilersOwn matches the names of strings and tables that nothing writes to.
	compilersOwn = lazy.Regexp(`^(_?\$_?\$?_?str|__unnamed_|__const_\$|__cudart_)`)
	// inlinedNames matches the section that a .loc refers to for the name of an inlined function.
	inlinedNames = lazy.Regexp(`(?s)\.section\s+\.debug_str\s*\{.*?\}`)

	errFunctionPointers = errors.New("it uses the address of a function, as a virtual call does")
)

// source is the PTX of a module that the library has loaded.
type source struct {
	*ptx.Module
	functions map[string]*ptx.Function
	variables map[string]*ptx.Variable
	names     string // as inlinedNames matches it
}

func parseSource(text string) (*source, error) {
	m, err := ptx.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("its PTX could not be read (%w)", err)
	}
	s := &source{Module: m, functions: map[string]*ptx.Function{}, variables: map[string]*ptx.Variable{}, names: inlinedNames().FindString(text)}
	for _, item := range m.Items {
		if f := item.Function; f != nil && (f.Defined || s.functions[f.Name] == nil) {
			s.functions[f.Name] = f
		}
	}
	for v := range m.Variables {
		s.variables[v.Name] = v
	}
	return s, nil
}

func (s *source) usesHeap() bool { return s.functions["malloc"] != nil }

// heapUser is never called. Checks allow the device heap only in a module that allocates from it, and a kernel may use what another has allocated.
const heapUser = `.func __hiploader_heap_user()
{
.param .b64 bytes;
.param .b64 block;
st.param.b64 [bytes], 0;
call.uni (block), malloc, (bytes);
ret;
}
`

// variable is one that the original module and an extract must see alike.
type variable struct {
	name     string
	ptr      driver.Ptr // in the original
	bytes    int
	constant bool
}

// extraction is the making of a module that has one kernel of a source.
type extraction struct {
	*source
	locate func(name string) (driver.Ptr, int, bool)
	// kept holds the new text of each function and variable that the kernel needs. It is empty for one that stays as it is.
	kept   map[string]string
	shared map[string]variable
}

// extract returns a module with one kernel and what that needs, which compiles far sooner than the whole. Its code
// reaches the original's global variables by their addresses, which locate gives, so there is still one copy of each.
func (s *source) extract(kernel string, locate func(name string) (driver.Ptr, int, bool)) (text string, shared []variable, err error) {
	if s.functions[kernel] == nil {
		return "", nil, errNoPTX
	}
	e := &extraction{source: s, locate: locate, kept: map[string]string{}, shared: map[string]variable{}}
	if err := e.keepFunction(s.functions[kernel]); err != nil {
		return "", nil, err
	}
	var out strings.Builder
	target := slices.DeleteFunc(slices.Clone(s.Target), func(option string) bool { return option == "debug" })
	fmt.Fprintf(&out, ".version %s\n.target %s\n.address_size %d\n", s.Version, strings.Join(target, ", "), s.AddressBits)
	if s.usesHeap() {
		e.kept["malloc"] = ""
	}
	for _, item := range s.Items {
		out.WriteString(e.textOf(item))
	}
	if s.usesHeap() {
		out.WriteString(heapUser)
	}
	for _, number := range slices.Sorted(maps.Keys(s.Files)) {
		fmt.Fprintf(&out, ".file %d %q\n", number, s.Files[number])
	}
	return out.String() + s.names + "\n", slices.Collect(maps.Values(e.shared)), nil
}

func (e *extraction) textOf(item ptx.Item) string {
	name := ""
	switch {
	case item.Function != nil:
		name = item.Function.Name
	case len(item.Variables) == 1:
		name = item.Variables[0].Name
	default:
		return item.Text + "\n"
	}
	text, kept := e.kept[name]
	switch {
	case !kept:
		return ""
	case text == "" || item.Function != nil && !item.Function.Defined:
		text = item.Text
	}
	return text + "\n"
}

func (e *extraction) keepFunction(f *ptx.Function) error {
	if _, kept := e.kept[f.Name]; kept {
		return nil
	}
	if e.kept[f.Name] = ""; !f.Defined {
		return nil
	}
	body, err := f.Body()
	if err != nil {
		return fmt.Errorf("its PTX could not be read (%w)", err)
	}
	var text strings.Builder
	registers := map[string]string{} // by the variable whose address each holds
	for _, s := range body {
		if slices.ContainsFunc(slices.Concat(s.Variables, f.Params), func(v ptx.Variable) bool { return e.variables[v.Name] != nil }) {
			return errors.New("a name in its PTX hides that of a global variable")
		}
		if s.Kind == ptx.Instruction {
			if err := e.rewrite(&s, registers); err != nil {
				return err
			}
		}
		text.WriteString(s.Text + "\n")
	}
	prologue := ""
	for _, name := range slices.Sorted(maps.Keys(registers)) {
		prologue += fmt.Sprintf(".reg .b64 %[1]s;\nmov.u64 %[1]s, %#x;\n", registers[name], uint64(e.shared[name].ptr))
	}
	e.kept[f.Name] = f.Header + "\n{\n" + prologue + text.String() + "}"
	return nil
}

// rewrite keeps what an instruction names, and puts the address of a global variable in place of its name.
func (e *extraction) rewrite(s *ptx.Statement, registers map[string]string) error {
	callsByName := false
	for i, operand := range s.Operands {
		for name := range operand.Names {
			if f := e.functions[name]; f != nil {
				if callsByName = s.Opcode == "call"; !callsByName {
					return errFunctionPointers
				}
				if err := e.keepFunction(f); err != nil {
					return err
				}
			} else if v := e.variables[name]; v != nil {
				if err := e.keepVariable(v); err != nil {
					return err
				}
			}
			shared, ok := e.shared[name]
			if !ok || shared.constant {
				continue
			}
			if registers[name] == "" {
				registers[name] = fmt.Sprintf("%%original%d", len(registers))
			}
			if _, offset, isSum := operand.Sum(); isSum && offset != 0 {
				s.Operands[i] = ptx.Operand(fmt.Sprintf("%#x", int64(shared.ptr)+offset))
			} else {
				s.Operands[i] = operand.Rename(func(name string) string { return cmp.Or(registers[name], name) })
			}
			s.Text = s.Format()
		}
	}
	if s.Opcode == "call" && !callsByName {
		return errFunctionPointers
	}
	return nil
}

func (e *extraction) keepVariable(v *ptx.Variable) error {
	_, kept := e.kept[v.Name]
	if _, isShared := e.shared[v.Name]; kept || isShared {
		return nil
	}
	if v.Space != "global" && v.Space != "const" || compilersOwn().MatchString(v.Name) && !mentionsNames(v.Initializer) {
		e.kept[v.Name] = ""
		return nil
	}
	ptr, bytes, found := e.locate(v.Name)
	switch {
	case found && v.Space == "const":
		e.kept[v.Name] = fmt.Sprintf(".const .align %d .b8 %s[%d];", v.Align, v.Name, bytes)
		fallthrough
	case found:
		e.shared[v.Name] = variable{v.Name, ptr, bytes, v.Space == "const"}
	case v.Space == "const" && !mentionsNames(v.Initializer): // the host cannot have changed it either
		e.kept[v.Name] = ""
	default:
		return errors.New("the driver does not give the address of one of its variables")
	}
	return nil
}

func mentionsNames(o ptx.Operand) bool {
	for range o.Names {
		return true
	}
	return false
}
