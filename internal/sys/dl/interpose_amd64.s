#include "textflag.h"

#define SYS_getpid 39

GLOBL ·firstStub(SB), NOPTR|RODATA, $8
DATA ·firstStub(SB)/8, $stubs<>(SB)

// The return address of a stub's call says which stub it is.
#define STUB CALL choose<>(SB); BYTE $0xCC; BYTE $0xCC; BYTE $0xCC
#define STUBS4 STUB; STUB; STUB; STUB
#define STUBS32 STUBS4; STUBS4; STUBS4; STUBS4; STUBS4; STUBS4; STUBS4; STUBS4

TEXT stubs<>(SB), NOSPLIT|NOFRAME, $0
	STUBS32
	STUBS32
	STUBS32
	STUBS32

TEXT choose<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ    CX, R10
	MOVQ    $SYS_getpid, AX
	SYSCALL
	MOVQ    R10, CX
	LEAQ    ·stubHooks(SB), R10
	LEAQ    ·stubOriginals(SB), R11
	CMPQ    AX, ·hookedPID(SB)
	CMOVQNE R11, R10
	MOVQ    (SP), AX
	ADDQ    $8, SP
	SUBQ    ·firstStub(SB), AX
	MOVQ    -5(R10)(AX*1), AX
	JMP     AX
