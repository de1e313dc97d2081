#include "textflag.h"

#define SYS_getpid 172

GLOBL ·firstStub(SB), NOPTR|RODATA, $8
DATA ·firstStub(SB)/8, $stubs<>(SB)

// The return address of a stub's call says which stub it is.
#define STUB MOVD R30, R9; CALL choose<>(SB)
#define STUBS4 STUB; STUB; STUB; STUB
#define STUBS32 STUBS4; STUBS4; STUBS4; STUBS4; STUBS4; STUBS4; STUBS4; STUBS4

TEXT stubs<>(SB), NOSPLIT|NOFRAME, $0
	STUBS32
	STUBS32
	STUBS32
	STUBS32

// Variables are loaded in two steps: in one, the assembler would use R27, which C keeps.
TEXT choose<>(SB), NOSPLIT|NOFRAME, $0
	MOVD R0, R10
	MOVD $SYS_getpid, R8
	SVC
	MOVD $·hookedPID(SB), R11
	MOVD (R11), R11
	CMP  R0, R11
	MOVD R10, R0
	MOVD $·stubHooks(SB), R10
	MOVD $·stubOriginals(SB), R11
	CSEL EQ, R10, R11, R10
	MOVD $stubs<>(SB), R11
	SUB  R11, R30, R11
	ADD  R11, R10
	MOVD -8(R10), R16
	MOVD R9, R30
	JMP  (R16)
