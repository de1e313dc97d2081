package ptxcheck

import (
	"fmt"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/text/ptx"
)

// addMatrixRows is for ldmatrix and stmatrix, where each of the first lanes gives the address of a row.
func (f *function) addMatrixRows(s *statement) bool {
	a := &access{space: s.space(), op: driver.Write, bytes: 16, align: 16, guard: s.Guard}
	if s.Opcode == "ldmatrix" {
		a.operand, a.op = 1, driver.Read
	}
	if !s.Has("m8n8") || !f.locate(s, a) || a.space == "" { // the sink is not in shared memory
		return false
	}
	if s.Has("x1") {
		_, a.guard = f.firstLanes(s, 8)
	} else if s.Has("x2") {
		_, a.guard = f.firstLanes(s, 16)
	}
	s.accesses = []*access{a}
	return true
}

// addMatrix is for wmma.load and wmma.store.
func (f *function) addMatrix(s *statement) bool {
	var m, n, k int
	for _, modifier := range s.Modifiers {
		_, _ = fmt.Sscanf(modifier, "m%dn%dk%d", &m, &n, &k) // one is the shape
	}
	rows, columns := m, n
	if s.Has("a") {
		columns = k
	} else if s.Has("b") {
		rows = k
	}
	if s.Has("col") {
		rows, columns = columns, rows
	}
	a := &access{space: s.space(), op: driver.Write, bytes: columns * s.bytes(), align: s.bytes()}
	if s.Has("load") {
		a.operand, a.op = 1, driver.Read
	}
	if s.Guard != "" || rows <= 0 || rows > 32 || columns > 32 || len(s.Operands) < 2 || !f.locate(s, a) {
		return false
	}
	if len(s.Operands) == 2 {
		s.Operands = append(s.Operands, ptx.Operand(fmt.Sprint(columns)))
	}
	// Usually the matrix is a tile of a static array. Then one test covers it, and it fits where a bad one is sent.
	stride, known := f.constants[string(s.Operands[2])]
	if name, literal, ok := s.Operands[2].Sum(); ok && name == "" {
		stride, known = literal, true
	}
	if known && stride > 0 && stride <= 1<<12 && a.space == "shared" && !f.module.hasDynamicArray() {
		a.rows, a.pitch = rows, int(stride)*s.bytes()
		a.bytes += (rows - 1) * a.pitch
		s.accesses = []*access{a}
	} else {
		f.probeRows(s, a, rows)
	}
	return true
}

func (m *module) hasDynamicArray() bool {
	for v := range m.Variables {
		if isDynamic(v) {
			return true
		}
	}
	return false
}

// probeRows has each lane check one row of a matrix. If any is bad, the whole warp uses the sink.
func (f *function) probeRows(s *statement, a *access, rows int) {
	start, row, stride, sink := f.address(s, a), f.temporary(a.bits()), f.temporary(32), f.temporary(a.bits())
	lane, guard := f.firstLanes(s, rows)
	elements, multiply := f.temporary(32), "mad.wide.s32"
	if a.narrow() {
		multiply = "mad.lo.s32"
		f.insert(s, "mov.u32 %s, 0;", sink)
	} else {
		f.insert(s, "ld.const.u64 %s, [%s]; add.s64 %[1]s, %[1]s, %[3]d;", sink, link("State"), sinkOffset(a.op))
	}
	f.insert(s, "mul.lo.s32 %s, %s, %s; %s %s, %[1]s, %[6]d, %s;", elements, lane, s.Operands[2], multiply, row, s.bytes(), start)
	good := f.probe(s, access{space: a.space, op: a.op, bytes: a.bytes, align: a.align, guard: guard, base: row})
	all, address := f.temporary(0), f.temporary(a.bits())
	f.insert(s, "vote.sync.all.pred %s, %s, -1; selp.b%d %s, %s, %s, %[1]s; selp.b32 %[7]s, %s, 0, %[1]s;", all, good, a.bits(), address, start, sink, stride, s.Operands[2])
	s.Operands[a.operand], s.Operands[2] = ptx.Operand("["+address+"]"), ptx.Operand(stride)
}

// findConstants finds the registers that are only ever given one number.
func findConstants(body []ptx.Statement) map[string]int64 {
	constants, seen := map[string]int64{}, map[string]bool{}
	for _, each := range body {
		s := statement{Statement: each}
		for name := range s.results {
			delete(constants, name)
			source, value, ok := s.Operand(1).Sum()
			if ok && source == "" && s.Opcode == "mov" && !seen[name] && string(s.Operands[0]) == name {
				constants[name] = value
			}
			seen[name] = true
		}
	}
	return constants
}
