package unwind

import (
	"encoding/binary"
	"slices"

	"github.com/go-delve/delve/pkg/dwarf/frame"
	"github.com/go-delve/delve/pkg/dwarf/op"

	"github.com/hiploader/hiploader/hip/driver"
)

// MaxDepth bounds a walk, and with it the frames of a runaway recursion.
const MaxDepth = 64

// Registers holds a thread's registers, indexed by their DWARF numbers.
type Registers struct {
	PC     uint64
	values [32]uint64
}

// SP is the stack pointer.
func (r Registers) SP() uint64 { return r.values[stackPointer] }

// Stack is the native part of a thread's stack, innermost call first.
type Stack []location

// Walk follows the calls outward, until it meets Go code.
func (s *Space) Walk(registers Registers) Stack {
	var calls Stack
	interrupted := true // the PC is that of an instruction yet to run, not a return address
	for depth := 0; depth < MaxDepth && !s.InProgram(registers.PC); depth++ {
		pc := registers.PC
		if !interrupted {
			pc--
		}
		here := s.locate(pc)
		if here.name == "" && depth > 0 {
			break
		}
		// A call through a bad pointer, or on its way to another module, has no frame yet.
		if here.name == "" || interrupted && here.module != nil && here.module.isStub(here.address) {
			registers, interrupted = s.undoCall(registers), false
			continue
		}
		calls = append(calls, here)
		caller := guarded(func() (step, error) { return s.caller(here, registers) })
		registers, interrupted = caller.Registers, caller.interrupted
	}
	return calls
}

// HasUserCode reports whether the stack passes through anything but the runtime libraries.
func (calls Stack) HasUserCode() bool {
	return slices.ContainsFunc(calls, func(call location) bool { return !isRuntime(call.name) })
}

// Frames names the calls, with those that were inlined.
func (calls Stack) Frames() (frames []driver.Frame) {
	named := map[location][]driver.Frame{} // a recursion repeats a few
	for _, call := range calls {
		if named[call] == nil {
			named[call] = call.frames()
		}
		frames = append(frames, named[call]...)
	}
	// What calls a program's main is of no interest.
	if i := slices.IndexFunc(frames, func(f driver.Frame) bool { return f.Function == "main" }); i >= 0 && i+1 < len(frames) && isRuntime(frames[i+1].Module) {
		frames = frames[:i+1]
	}
	return hideDeviceFrames(frames)
}

// InKernel reports whether the calls are those of a kernel on the CPU device.
func (calls Stack) InKernel() bool {
	return slices.ContainsFunc(calls, func(call location) bool {
		return call.module != nil && kernelRunner().MatchString(readable(call.module.functionAt(call.address)))
	})
}

type step struct {
	Registers
	interrupted bool
}

func (s *Space) caller(here location, callee Registers) (step, error) {
	if here.module == nil {
		return step{}, nil
	}
	entry, err := here.module.rules().FDEForPC(here.address)
	if err != nil {
		return step{}, err
	}
	rules, err := entry.EstablishFrame(here.address)
	if err != nil {
		return step{}, err
	}
	base := callee.values[rules.CFA.Reg] + uint64(rules.CFA.Offset)
	if rules.CFA.Rule == frame.RuleExpression {
		base = s.evaluate(rules.CFA.Expression, callee)
	}
	caller := callee
	caller.values[stackPointer] = base
	for number, rule := range rules.Regs {
		if number >= uint64(len(caller.values)) {
			continue
		}
		value := &caller.values[number]
		switch rule.Rule {
		case frame.RuleUndefined:
			*value = 0
		case frame.RuleOffset:
			*value = s.word(base + uint64(rule.Offset))
		case frame.RuleValOffset:
			*value = base + uint64(rule.Offset)
		case frame.RuleRegister:
			*value = callee.values[rule.Reg]
		case frame.RuleExpression:
			*value = s.word(s.evaluate(rule.Expression, callee))
		}
	}
	caller.PC = caller.values[rules.RetAddrReg] & addressMask
	return step{caller, entry.CIE.Augmentation == "zRS"}, nil // S marks the return from a signal handler
}

func (s *Space) evaluate(expression []byte, registers Registers) uint64 {
	all := op.DwarfRegisters{ByteOrder: binary.LittleEndian}
	for number, value := range registers.values {
		all.AddReg(uint64(number), op.DwarfRegisterFromUint64(value))
	}
	value, _, _ := op.ExecuteStackProgram(all, expression, 8, s.read) // 0 ends the walk
	return uint64(value)
}
