package ptxcheck

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/internal/compile/ptxcheck/layout"
	"github.com/hiploader/hiploader/internal/text/ptx"
)

// function is a kernel or a device function. The names that are added to it begin with %_ or $_.
type function struct {
	*ptx.Function
	module *module
	body   []*statement

	registers    map[string]ptx.Variable // by name, or by the stem of numbered names
	declarations []string                // of all registers, which are moved to the start
	variables    map[string]*ptx.Variable
	shared       []*ptx.Variable // those that it mentions
	callees      []string
	definitions  map[string][]*statement // of each register
	origins      map[string]origin
	used         map[string]bool // the registers that it reads, once that is needed
	labels       map[string]int  // their indices in body
	constants    map[string]int64
	zeros        map[string]int
	serial       int

	// traces says that it reports its accesses of shared memory. A device function then has one more parameter.
	traces bool
	// hiddenWrites says that some of its writes to shared memory are not traced.
	hiddenWrites bool
	waits        *bool // what fencesOrder has found
	allWrites    *bool // what seesAllWrites has found
	limits       []layout.Limit
	unchecked    []*statement
}

// statement is a part of a function, with what the pass has learnt of it.
type statement struct {
	ptx.Statement
	at       ptx.Position // in the user's code
	accesses []*access
	// probe says that it only checks its address, and writes the outcome to a register.
	probe bool
	// confines is set if it only stands for the test of that group.
	confines *group
}

func (m *module) readFunction(source *ptx.Function) (*function, error) {
	body, err := source.Body()
	if err != nil {
		return nil, err
	}
	f := &function{Function: source, module: m, registers: map[string]ptx.Variable{}, variables: map[string]*ptx.Variable{}, definitions: map[string][]*statement{}}
	f.constants = findConstants(body)
	for _, p := range slices.Concat(f.Params, f.Results) {
		if p.Space == "reg" {
			delete(f.constants, p.Name)
			f.registers[p.Name] = p
		}
	}
	var scopes []map[string]ptx.Variable // the registers of nested blocks, with their new names
	lines := locator{module: m, users: map[ptx.Position]ptx.Position{}}
	for _, s := range body {
		switch s.Kind {
		case ptx.Location:
			lines.move(s.At, s.Caller)
			continue
		case ptx.Open:
			scopes = append(scopes, map[string]ptx.Variable{})
		case ptx.Close:
			scopes = scopes[:len(scopes)-1]
		case ptx.Declaration:
			if s.Variables[0].Space == "reg" {
				f.declareRegisters(s.Variables, scopes)
				continue
			}
			if !f.Kernel && len(scopes) == 0 && m.hoistShared(&s) {
				continue
			}
			if err := f.declareVariables(&s, len(scopes) > 0); err != nil {
				return nil, err
			}
			if len(scopes) == 0 && s.Variables[0].Space != "param" {
				f.declarations = append(f.declarations, s.Text)
				continue
			}
		case ptx.Instruction:
			renameScoped(&s, scopes)
			f.add(&statement{Statement: s, at: lines.current})
			continue
		}
		f.body = append(f.body, &statement{Statement: s})
	}
	if f.Kernel && f.paramBytes()+8 > maxParamBytes && m.version() < 81 {
		return nil, fmt.Errorf("the parameters of %s leave no room for another", f.Name)
	}
	f.survey()
	f.findOrigins()
	f.findZeros()
	return f, nil
}

// declareRegisters gives those of a nested block names of their own, so that instructions can be moved out of it.
func (f *function) declareRegisters(registers []ptx.Variable, scopes []map[string]ptx.Variable) {
	for _, r := range registers {
		if name := r.Name; len(scopes) > 0 {
			r.Name = f.unique("%_s") + "_"
			scopes[len(scopes)-1][name] = r
		}
		count := ""
		if r.Count > 0 {
			count = fmt.Sprintf("<%d>", r.Count)
		}
		f.registers[r.Name], f.declarations = r, append(f.declarations, r.Spelling+" "+r.Name+count+";")
	}
}

// hoistShared moves a device function's declaration of shared memory to the module, if its names are free there. A kernel traces only what it can name.
func (m *module) hoistShared(s *ptx.Statement) bool {
	if slices.ContainsFunc(s.Variables, func(v ptx.Variable) bool { return v.Space != "shared" || m.variables[v.Name] != nil }) {
		return false
	}
	for _, v := range s.Variables {
		m.variables[v.Name] = &v
	}
	m.hoisted += s.Text + "\n"
	return true
}

func (f *function) declareVariables(s *ptx.Statement, nested bool) error {
	for _, v := range s.Variables {
		switch {
		case v.Space == "global" || v.Space == "const":
			return fmt.Errorf("%s declares the variable %s within itself", f.Name, v.Name)
		case v.Space == "param":
		case nested:
			f.variables[v.Name] = nil // which also hides one of the module's
			f.hiddenWrites = true
		default:
			f.variables[v.Name] = &v
		}
	}
	return nil
}

// findRegister also returns the number that follows a stem.
func findRegister(registers map[string]ptx.Variable, name string) (r ptx.Variable, number string, ok bool) {
	for end := len(name); end > 0; end-- {
		n, err := strconv.Atoi(name[end:])
		if end < len(name) && err != nil {
			break
		}
		if r, ok := registers[name[:end]]; ok && (end == len(name) && r.Count == 0 || end < len(name) && n < r.Count) {
			return r, name[end:], true
		}
	}
	return r, "", false
}

func renameScoped(s *ptx.Statement, scopes []map[string]ptx.Variable) {
	if len(scopes) == 0 {
		return
	}
	rename := func(name string) string {
		for _, scope := range slices.Backward(scopes) {
			if r, number, ok := findRegister(scope, name); ok {
				return r.Name + number
			}
		}
		return name
	}
	s.Guard = string(ptx.Operand(s.Guard).Rename(rename))
	for i, operand := range s.Operands {
		s.Operands[i] = operand.Rename(rename)
	}
}

// bits is the width of a register, or 0 for anything else.
func (f *function) bits(name string) int {
	r, _, _ := findRegister(f.registers, name)
	return 8 * r.Bytes
}

func (f *function) isRegister(name string) bool {
	_, _, ok := findRegister(f.registers, name)
	return ok
}

// variable is nil unless name is a variable that the whole function can see.
func (f *function) variable(name string) *ptx.Variable {
	if v, own := f.variables[name]; own || f.isRegister(name) {
		return v
	}
	return f.module.variables[name]
}

func (f *function) unique(stem string) string {
	f.serial++
	return stem + strconv.Itoa(f.serial)
}

// temporary declares a new register. With 0 bits it is a predicate.
func (f *function) temporary(bits int) string {
	r := ptx.Variable{Name: f.unique("%_t"), Spelling: fmt.Sprintf(".reg .b%d", bits), Bytes: bits / 8}
	if bits == 0 {
		r.Spelling = ".reg .pred"
	}
	f.declareRegisters([]ptx.Variable{r}, nil)
	return r.Name
}

// survey notes what the function defines, mentions and calls.
func (f *function) survey() {
	m := f.module
	f.labels = map[string]int{}
	for i, s := range f.body {
		if s.Kind == ptx.Label {
			f.labels[s.Opcode] = i
		}
		if s.Kind == ptx.Directive { // such as a list of the targets of a call
			for name := range ptx.Operand(s.Text).Names {
				m.mentions[name] = true
			}
		}
		if s.Kind != ptx.Instruction {
			continue
		}
		if len(s.Modifiers) > 0 {
			m.mnemonics[s.Opcode+"."+s.Modifiers[0]] = true
		}
		for name := range s.results {
			f.definitions[name] = append(f.definitions[name], s)
		}
		if callee := s.callee(); s.Opcode == "call" {
			m.calls[callee], f.callees = true, append(f.callees, callee)
			m.aborts = m.aborts || callee == "__assertfail"
			continue
		}
		m.aborts = m.aborts || s.Opcode == "trap"
		for name := range s.sources {
			if f.isRegister(name) {
				continue
			}
			m.mentions[name] = true
			if v := f.variable(name); v != nil && v.Space == "shared" && !slices.Contains(f.shared, v) {
				f.shared = append(f.shared, v)
			}
		}
	}
}

// hasResult errs towards true, which only makes the analysis more careful.
func (s *statement) hasResult() bool {
	first := s.Operand(0)
	return first != "" && !first.IsAddress() && s.Opcode != "bra" && (s.Opcode != "call" || first[0] == '(')
}

// results yields the registers that it may write.
func (s *statement) results(yield func(string) bool) {
	if s.hasResult() {
		s.Operands[0].Names(yield)
	}
}

// sources yields the names in its guard, and in all operands but the result.
func (s *statement) sources(yield func(string) bool) {
	if s.Guard != "" && !yield(strings.TrimPrefix(s.Guard, "!")) {
		return
	}
	for i, operand := range s.Operands {
		if i == 0 && s.hasResult() {
			continue
		}
		for name := range operand.Names {
			if !yield(name) {
				return
			}
		}
	}
}

// calleeIndex is the operand that names the function of a call.
func (s *statement) calleeIndex() int {
	if strings.HasPrefix(string(s.Operand(0)), "(") {
		return 1
	}
	return 0
}

func (s *statement) callee() string { return string(s.Operand(s.calleeIndex())) }

// reached lists the function, and all that it calls by name.
func (f *function) reached() []*function {
	reached := []*function{f}
	for i := 0; i < len(reached); i++ {
		for _, name := range reached[i].callees {
			if callee := f.module.functions[name]; callee != nil && !slices.Contains(reached, callee) {
				reached = append(reached, callee)
			}
		}
	}
	return reached
}

func (f *function) recurses() bool {
	return slices.ContainsFunc(f.reached(), func(reached *function) bool { return slices.Contains(reached.callees, f.Name) })
}
