// Package ptx parses PTX, the assembly language of NVIDIA's GPUs. It knows the grammar of declarations and
// statements, but not the list of instructions, so it also reads those of later versions. Each part keeps its
// text, so that a module can be written out again with changes. Start with [Parse].
package ptx

import (
	"errors"
	"slices"
	"strings"
)

// ErrNotPTX is the error for text that does not begin as PTX does.
var ErrNotPTX = errors.New("it is not PTX")

// Module is one file of PTX, without its sections of debug information.
type Module struct {
	Version     string   // "8.4"
	Target      []string // "sm_90", and any options
	AddressBits int
	Files       map[int]string // by the numbers that a [Position] has
	Items       []Item
}

// Item is a function, a declaration of variables, or some other directive.
type Item struct {
	Text      string
	Function  *Function
	Variables []Variable

	start int // of Text in the module's
}

// Function is a kernel or a device function, or only its declaration.
type Function struct {
	Name            string
	Kernel          bool
	Results, Params []Variable
	// Tuning holds the numbers of such directives as .maxntid, by their names without the dot.
	Tuning map[string][]int
	// Header is all the text before the body. Its list of parameters, with the brackets, lies from ParamsStart to ParamsEnd.
	Header                 string
	ParamsStart, ParamsEnd int
	Linkage                string // ".visible", ".extern", ".weak" or empty
	Defined                bool

	text string // of the module, up to the end of the body
	body int    // the offset after its opening brace
}

// Parse reads a module. It only checks that the brackets of a function's body match: see [Function.Body].
func Parse(text string) (*Module, error) {
	l := newLexer(strings.TrimRight(text, "\x00"), 0) // NVRTC and fatbins end it with NULs
	if !l.accept(".version") {
		return nil, ErrNotPTX
	}
	m := &Module{Version: l.next(), AddressBits: 32, Files: map[int]string{}}
	for l.token != "" {
		switch {
		case l.accept(".target"):
			for more := true; more; more = l.accept(",") {
				m.Target = append(m.Target, l.name())
			}
		case l.accept(".address_size"):
			m.AddressBits = l.number()
		case l.accept(".file"):
			number, name := l.file()
			m.Files[number] = name
		case l.accept(".loc"):
			l.location()
		case l.accept(".section"):
			l.until("{", nil)
			l.block()
		default:
			m.Items = append(m.Items, l.item())
		}
	}
	if len(m.Target) == 0 {
		l.fail("a .target")
	}
	return m, l.err
}

// Functions yields the functions that the module defines.
func (m *Module) Functions(yield func(*Function) bool) {
	for _, item := range m.Items {
		if f := item.Function; f != nil && f.Defined && !yield(f) {
			return
		}
	}
}

// Variables yields the variables that are declared outside functions.
func (m *Module) Variables(yield func(*Variable) bool) {
	for _, item := range m.Items {
		for i := range item.Variables {
			if !yield(&item.Variables[i]) {
				return
			}
		}
	}
}

func (l *lexer) block() {
	l.expect("{")
	l.until("}", nil)
	l.expect("}")
}

// file reads a name, which may follow that of its folder, and skips the time and size after it.
func (l *lexer) file() (number int, name string) {
	number = l.number()
	for strings.HasPrefix(l.token, `"`) {
		part := unquote(l.next())
		if name != "" && !strings.HasPrefix(part, "/") {
			part = name + "/" + part
		}
		name = part
	}
	for l.accept(",") {
		l.next()
	}
	return number, name
}

var linkages = []string{".visible", ".extern", ".weak", ".common"}

func (l *lexer) item() (item Item) {
	start, linkage := l.start, ""
	for slices.Contains(linkages, l.token) {
		linkage = l.next()
	}
	switch {
	case l.token == ".entry" || l.token == ".func":
		item.Function = l.function(start)
		item.Function.Linkage = linkage
	case slices.Contains(spaces, l.token):
		item.Variables = l.declaration(linkage == ".extern")
	default:
		l.until(";", nil)
		l.expect(";")
	}
	item.Text, item.start = l.since(start), start
	return item
}

func (l *lexer) function(start int) *Function {
	f := &Function{Kernel: l.next() == ".entry", Tuning: map[string][]int{}}
	if l.accept(".attribute") {
		l.parenthesized()
	}
	f.Results = l.parameters()
	f.Name = l.name()
	f.ParamsStart = l.end - start
	f.Params = l.parameters()
	f.ParamsEnd = l.end - start
	for isDotted(l.token) {
		directive := l.next()[1:]
		if directive == "pragma" {
			l.until(";", nil)
			l.expect(";")
			continue
		}
		f.Tuning[directive] = nil
		for more := l.token != "" && isDigit(l.token[0]); more; more = l.accept(",") {
			f.Tuning[directive] = append(f.Tuning[directive], l.number())
		}
	}
	f.Header = l.since(start)
	if f.Defined = !l.accept(";"); f.Defined {
		f.body = l.start + 1
		l.block()
		f.text = l.text[:l.end]
	}
	return f
}

// Shared lists the shared variables that a defined function declares, and then those of the module that it mentions.
// It is much quicker than [Function.Body].
func (f *Function) Shared(m *Module) (shared []Variable) {
	if !strings.Contains(f.text, ".shared") {
		return nil
	}
	mentioned := map[string]bool{}
	for l, previous := newLexer(f.text, f.body), ""; l.token != ""; {
		if l.token == ".shared" && !isDotted(previous) && !IsName(previous) { // else it modifies an instruction
			shared, previous = append(shared, l.declaration(false)...), ";"
		} else {
			previous = l.next()
			mentioned[previous] = true
		}
	}
	for v := range m.Variables {
		if v.Space == "shared" && mentioned[v.Name] {
			shared = append(shared, *v)
		}
	}
	return shared
}

func (l *lexer) parameters() (params []Variable) {
	if !l.accept("(") {
		return nil
	}
	for ; slices.Contains(spaces, l.token); l.accept(",") {
		params = append(params, l.declarator(l.variableType()))
	}
	l.expect(")")
	return params
}

func (l *lexer) parenthesized() string {
	l.expect("(")
	text := l.until(")", nil)
	l.expect(")")
	return text
}
