package unwind

import "golang.org/x/sys/unix"

const (
	linkRegister = 30
	stackPointer = 31
	addressMask  = 1<<48 - 1 // drops a pointer's signature
)

// FromPtrace converts the registers that ptrace returns.
func FromPtrace(r *unix.PtraceRegs) Registers {
	registers := Registers{PC: r.Pc}
	copy(registers.values[:], r.Regs[:])
	registers.values[stackPointer] = r.Sp
	return registers
}

// undoCall returns from a function that has not run its first instruction.
func (s *Space) undoCall(r Registers) Registers {
	r.PC = r.values[linkRegister] & addressMask
	return r
}
