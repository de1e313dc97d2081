#include "go_asm.h"
#include "textflag.h"

#define EINTR 4
#define ETIMEDOUT 110
#define SYS_exit_group 231
#define SYS_getpid 39

GLOBL ·callUnlessForked(SB), NOPTR|RODATA, $8
DATA ·callUnlessForked(SB)/8, $call<>(SB)
GLOBL ·handleUnlessForked(SB), NOPTR|RODATA, $8
DATA ·handleUnlessForked(SB)/8, $handle<>(SB)
GLOBL ·exitUnlessForked(SB), NOPTR|RODATA, $8
DATA ·exitUnlessForked(SB)/8, $exit<>(SB)
GLOBL ·quickExitUnlessForked(SB), NOPTR|RODATA, $8
DATA ·quickExitUnlessForked(SB)/8, $quickExit<>(SB)
GLOBL ·maskHandler(SB), NOPTR|RODATA, $8
DATA ·maskHandler(SB)/8, $mask<>(SB)
GLOBL ·timeOutHandler(SB), NOPTR|RODATA, $8
DATA ·timeOutHandler(SB)/8, $timeOut<>(SB)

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

TEXT quickExit<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ SI, DI
	JMP  exit<>(SB)

TEXT exit<>(SB), NOSPLIT|NOFRAME, $0
	PUSHQ DI
	MOVQ  ·exitHandler(SB), SI
	TESTQ SI, SI
	JEQ   leave
	CALL  handle<>(SB)

leave:
	POPQ DI
	MOVQ $SYS_exit_group, AX
	SYSCALL
	RET

// Offsets in ucontext_t, a handler's third argument.
#define context_result 144
#define context_mask 296

TEXT mask<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ $const_goThreadMask, AX
	MOVQ AX, context_mask(DX)
	RET

TEXT timeOut<>(SB), NOSPLIT|NOFRAME, $0
	CMPQ context_result(DX), $-EINTR
	JNE  done
	MOVQ $-ETIMEDOUT, context_result(DX)

done:
	RET
