package ptxcheck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/internal/compile/ptxcheck/layout"
	"github.com/hiploader/hiploader/internal/text/ptx"
)

// writer writes a function's body with its checks.
type writer struct {
	*function
	text           strings.Builder
	batch          batch
	traced         []*trace
	sums           map[string]sum
	derived        map[string][]string // the keys of sums, by their source
	precedesAtomic map[*statement]bool
	starts         map[*ptx.Variable]string
	entries        int  // the most that a frame has had
	ordered        bool // the race detector has been told of the next call
}

// scratch declares what each check may overwrite, and the state of tracing.
const scratch = `.reg .pred %_tracing, %_failed, %_fails, %_any;
.reg .b32 %_context, %_epoch, %_more, %_size, %_at32, %_start32, %_a32, %_b32;
.reg .b64 %_at64, %_start64, %_a64, %_b64;
`

func (w *writer) printf(format string, args ...any) {
	fmt.Fprintf(&w.text, format, args...)
	w.text.WriteByte('\n')
}

func (w *writer) statement(s *statement) {
	switch {
	case s.confines != nil:
		w.writeConfinement(s.confines)
	case s.Kind == ptx.Instruction:
		w.printf("%s", s.Format())
	default:
		w.printf("%s", s.Text)
	}
}

// rarely writes code that runs only if a predicate holds.
func (w *writer) rarely(predicate string, write func()) {
	after := w.unique("$_after")
	w.printf("@!%s bra %s;", predicate, after)
	write()
	w.printf("%s:", after)
}

// header is that of the function's definition or declaration, with the parameter that is added.
func (f *function) header(source *ptx.Function) string {
	param := ".param .b32 $_context, .param .b32 $_epoch"
	if f.Kernel {
		param = fmt.Sprintf(".param .align 8 .b8 $_launch[%d]", 8+8*len(f.limits))
	} else if !f.traces {
		return source.Header
	}
	list := appendTo(source.Header[source.ParamsStart:source.ParamsEnd], len(source.Params) > 0, param)
	return source.Header[:source.ParamsStart] + list + source.Header[source.ParamsEnd:]
}

// appendTo adds an item to a list in brackets.
func appendTo(list string, hasItems bool, item string) string {
	if !hasItems {
		return "(" + item + ")"
	}
	return strings.TrimSuffix(list, ")") + ", " + item + ")"
}

func (f *function) write(registers int) string {
	w := &writer{function: f, sums: map[string]sum{}, derived: map[string][]string{}, precedesAtomic: f.findFirstReads()}
	w.endBatch()
	w.holdStarts()
	for i, s := range f.body {
		w.rewrite(s, f.body[i:])
	}
	w.endTraces("")
	w.endBatch()
	w.leave(&statement{})
	body := w.text.String()

	w.text.Reset()
	w.starts = nil // the prologue comes before them
	w.printf("%s", f.header(f.Function))
	if registers > 0 {
		w.printf(".maxnreg %d", registers)
	}
	w.printf("{\n%s%s", scratch, strings.Join(f.declarations, "\n"))
	if w.entries > 0 {
		w.printf(".local .align 16 .b8 $_frame[%d];", (1+w.entries)*entryBytes)
	}
	w.enter()
	f.describe()
	return w.text.String() + body + "}"
}

// rewrite handles one statement, which is the first of rest.
func (w *writer) rewrite(s *statement, rest []*statement) {
	how, orders := w.ordering(s)
	last := ""
	counted := orders && how == 0 && w.Kernel // a device function cannot count barriers in its caller's register
	if orders && w.traces && s.Opcode != "call" && !counted {
		last = orderCall(s, how)
	}
	switch {
	case s.Kind == ptx.Declaration || s.Opcode == "st" && s.space() == "param":
		// Nothing may come between a call and the stores of its arguments.
		w.endStraightCode(w.orderOfCall(rest))
	case s.Kind == ptx.Label || s.Kind == ptx.Directive || slices.Contains([]string{"bra", "brx", "ret", "exit", "trap"}, s.Opcode):
		w.endStraightCode("")
	case s.Opcode == "call":
		w.endStraightCode(w.orderOfCall(rest))
		w.ordered = false
	case s.Kind == ptx.Instruction:
		w.instruction(s, last, orders || s.Has("warp"))
		if counted && w.traces {
			w.endBatch()
			w.printf("%sadd.u32 %%_epoch, %%_epoch, 1;", prefix(s.Guard))
		}
		if w.module.aborts && how&3 == strong && s.Opcode != "bar" && s.Opcode != "barrier" {
			// It may be waiting for a thread that a failed assertion has ended.
			w.endStraightCode("")
			w.printf("ld.const.u64 %%_a64, [%s]; ld.volatile.global.u32 %%_a32, [%%_a64+%d]; setp.ne.u32 %%_fails, %%_a32, 0; @%%_fails exit;", link("State"), stateOffset("Aborted"))
		}
		return
	default:
		w.append(s)
		return
	}
	w.control(s)
}

// orderOfCall returns what must come before the next call, if its callee may order threads unseen.
func (w *writer) orderOfCall(rest []*statement) string {
	if !w.traces || w.ordered {
		return ""
	}
	for _, s := range rest {
		if s.Opcode == "call" && s.Kind == ptx.Instruction {
			if how, orders := w.ordering(s); orders {
				w.ordered = true
				return orderCall(&statement{}, how)
			}
			break
		}
		if s.Kind == ptx.Close || s.Opcode == "ret" {
			break
		}
	}
	return ""
}

func (w *writer) endStraightCode(last string) {
	w.endTraces(last)
	w.endBatch()
	clear(w.sums)
	clear(w.derived)
}

// instruction handles one that does not jump. The race detector learns of one that orders threads before it runs.
func (w *writer) instruction(s *statement, order string, orders bool) {
	if w.spoilsTraces(s) || w.tracesAreFull() {
		w.endTraces("")
	}
	var checked, confined, traced []*access
	for _, a := range s.accesses {
		if w.traces && w.mayBeShared(a) {
			traced = append(traced, a)
		}
		if !w.resolve(a) {
			continue
		}
		if w.fold(s, a); w.traces && a.space == "shared" {
			confined = append(confined, a)
		} else {
			checked = append(checked, a)
		}
	}
	if len(checked) > 0 {
		w.admit(checked)
	}
	for _, a := range checked {
		w.join(s, a)
	}
	for _, a := range confined {
		w.confine(s, a)
	}
	for _, a := range traced {
		w.addTrace(s, a, slices.Contains(confined, a))
	}
	if orders || w.spoilsTraces(s) {
		w.endTraces(order)
	}
	w.append(s)
	w.noteSums(s)
	if orders && !w.isWeak(s) { // what follows may use memory that another thread has just allocated or written
		w.endBatch()
	}
}

func (f *function) isWeak(s *statement) bool {
	how, _ := f.ordering(s)
	return how == 4*weak
}

// control writes a statement that ends straight code.
func (w *writer) control(s *statement) {
	callee := s.callee()
	switch {
	case s.Kind != ptx.Instruction:
	case s.Opcode == "trap":
		w.abort(s, layout.Trap, "0")
		return
	case s.Opcode == "exit" || s.Opcode == "ret":
		w.leave(s)
	case s.Opcode != "call":
	case callee == "__assertfail":
		if arguments := slices.Collect(s.Operand(1).Names); len(arguments) > 0 {
			w.abort(s, layout.FailedAssertion, arguments[0])
			return
		}
	case (callee == "malloc" || callee == "free") && w.module.functions[callee] == nil:
		s.Operands[s.calleeIndex()] = ptx.Operand("__hiploader_" + callee)
	case w.module.functions[callee] != nil && w.module.functions[callee].traces:
		list := s.calleeIndex() + 1
		s.Operands = append(s.Operands[:list:list], ptx.Operand(appendTo(string(s.Operand(list)), len(w.module.functions[callee].Params) > 0, "%_context, %_epoch")))
	}
	w.statement(s)
}

func (w *writer) abort(s *statement, kind int, text string) {
	w.printf("%scall __hiploader_abort, (%s, %d);\n%[1]sexit;", prefix(s.Guard), text, code(kind, w.module.place(s, nil)))
}

// leave gives back the thread's part in the shadow memory.
func (w *writer) leave(s *statement) {
	if !w.traces || !w.Kernel && s.Opcode != "exit" {
		return
	}
	w.printf("setp.ne.u32 %%_fails, %%_context, 0;")
	if s.Guard != "" {
		w.printf("and.pred %%_fails, %%_fails, %s;", s.Guard)
	}
	w.printf("@%%_fails call __hiploader_end, (%%_context);")
}

// enter finds out whether to trace.
func (w *writer) enter() {
	w.printf("mov.pred %%_failed, 0; mov.u32 %%_epoch, 1;")
	switch {
	case w.Kernel:
		w.printf("mov.u32 %%_context, 0; ld.param.u32 %%_size, [$_launch]; setp.ne.u32 %%_tracing, %%_size, 0;")
		w.rarely("%_tracing", w.beginTracing)
	case w.traces:
		w.printf("ld.param.b32 %%_context, [$_context]; ld.param.b32 %%_epoch, [$_epoch]; setp.ne.u32 %%_tracing, %%_context, 0;")
	default:
		w.printf("ld.const.u64 %%_a64, [%s]; ld.global.u64 %%_a64, [%%_a64+%d]; setp.ne.u64 %%_tracing, %%_a64, 0;", link("State"), stateOffset("Deadline"))
	}
}

func (w *writer) beginTracing() {
	if !w.traces {
		// Threads may disagree a little on the deadline, since they only look for poison.
		w.printf(`ld.const.u64 %%_at64, [%s]; ld.global.u64 %%_a64, [%%_at64+%d]; setp.eq.u64 %%_fails, %%_a64, 0; mov.u64 %%_b64, %%globaltimer;
@%%_fails mad.wide.u32 %%_a64, %%_size, 1, %%_b64; @%%_fails st.global.u64 [%%_at64+%[2]d], %%_a64; setp.lt.u64 %%_tracing, %%_b64, %%_a64;`, link("State"), stateOffset("Deadline"))
		return
	}
	w.printf("mov.u32 %%_more, %%_size; mov.u32 %%_a32, -1; mov.u32 %%_b32, 0;")
	for _, v := range w.sharedArrays() {
		w.bounds(&group{access: access{space: "shared", array: v}})
		w.printf("min.u32 %%_a32, %%_a32, %%_start32; add.u32 %%_size, %%_size, %%_start32; max.u32 %%_b32, %%_b32, %%_size;")
	}
	poison := 0
	if w.seesAllWrites() { // else the hardware may write while it is filled
		poison = 1
	}
	w.printf("call (%%_context), __hiploader_begin, (%%_a32, %%_b32, %%_more, %d); setp.ne.u32 %%_tracing, %%_context, 0; bar.sync 0;", poison)
}

// maxUnchecked bounds the notes of one kernel.
const maxUnchecked = 4

func (f *function) describe() {
	if !f.Kernel {
		return
	}
	kernel := layout.Kernel{Shared: f.traces, Limits: f.limits}
	for _, reached := range f.reached() {
		for _, s := range reached.unchecked {
			name := s.Mnemonic()
			if len(kernel.Unchecked) < maxUnchecked && !slices.ContainsFunc(kernel.Unchecked, func(u layout.Unchecked) bool { return u.Instruction == name }) {
				kernel.Unchecked = append(kernel.Unchecked, layout.Unchecked{Instruction: name, Place: f.module.place(s, nil)})
			}
		}
	}
	f.module.description.Kernels[f.Name] = kernel
}
