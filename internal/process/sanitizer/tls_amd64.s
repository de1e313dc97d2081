#include "textflag.h"

GLOBL ·staticTLSAddress(SB), NOPTR|RODATA, $8
DATA ·staticTLSAddress(SB)/8, $address<>(SB)

// The argument points to a module's number and an offset. The thread's
// vector, at %fs:8, has 16 bytes for each module, which start with its block.
TEXT address<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ (DI), AX
	SHLQ $4, AX
	ADDQ 8(FS), AX
	MOVQ (AX), AX
	ADDQ 8(DI), AX
	RET
