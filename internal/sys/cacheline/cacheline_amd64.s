#include "textflag.h"

// func streamLines(dst, src *byte, lines int)
TEXT ·streamLines(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ lines+16(FP), CX

line:
	MOVOU  (SI), X0
	MOVOU  16(SI), X1
	MOVOU  32(SI), X2
	MOVOU  48(SI), X3
	MOVNTO X0, (DI)
	MOVNTO X1, 16(DI)
	MOVNTO X2, 32(DI)
	MOVNTO X3, 48(DI)
	ADDQ   $64, SI
	ADDQ   $64, DI
	DECQ   CX
	JNZ    line
	SFENCE
	RET

// A processor that lacks either hint below runs it as a NOP.

// func Demote(memory []byte)
TEXT ·Demote(SB), NOSPLIT, $0-24
	MOVQ memory_base+0(FP), AX
	MOVQ memory_len+8(FP), CX
	JMP  more

line:
	CLDEMOTE (AX)
	ADDQ     $64, AX
	SUBQ     $64, CX

more:
	CMPQ CX, $0
	JGT  line
	RET

// func PrefetchForWrite(memory []byte)
TEXT ·PrefetchForWrite(SB), NOSPLIT, $0-24
	MOVQ memory_base+0(FP), AX
	MOVQ memory_len+8(FP), CX
	JMP  more

line:
	BYTE $0x0f; BYTE $0x0d; BYTE $0x08 // PREFETCHW (AX), which the assembler lacks
	ADDQ $64, AX
	SUBQ $64, CX

more:
	CMPQ CX, $0
	JGT  line
	RET
