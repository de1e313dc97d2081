package unwind

import "golang.org/x/sys/unix"

const (
	stackPointer = 7
	addressMask  = 1<<64 - 1
)

// FromPtrace converts the registers that ptrace returns.
func FromPtrace(r *unix.PtraceRegs) Registers {
	return Registers{PC: r.Rip, values: [32]uint64{
		r.Rax, r.Rdx, r.Rcx, r.Rbx, r.Rsi, r.Rdi, r.Rbp, r.Rsp, r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15,
	}}
}

// undoCall returns from a function that has not run its first instruction.
func (s *Space) undoCall(r Registers) Registers {
	r.PC = s.word(r.SP())
	r.values[stackPointer] += 8
	return r
}
