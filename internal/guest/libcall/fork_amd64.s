#include "textflag.h"

#define SYS_getpid 39

GLOBL ·callUnlessForked(SB), NOPTR|RODATA, $8
DATA ·callUnlessForked(SB)/8, $call<>(SB)
GLOBL ·handleUnlessForked(SB), NOPTR|RODATA, $8
DATA ·handleUnlessForked(SB)/8, $handle<>(SB)

TEXT call<>(SB), NOSPLIT|NOFRAME, $0
	PUSHQ BX
	CALL  CX
	MOVQ  AX, BX
	MOVQ  $SYS_getpid, AX
	SYSCALL
	CMPQ  AX, ·ownPID(SB)
	JEQ   parent
	MOVQ  BX, DI
	MOVQ  ·libcExit(SB), AX
	CALL  AX

parent:
	MOVQ BX, AX
	POPQ BX
	RET

TEXT handle<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ $SYS_getpid, AX
	SYSCALL
	CMPQ AX, ·ownPID(SB)
	JNE  child
	JMP  SI

child:
	RET
