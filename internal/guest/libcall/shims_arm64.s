#include "go_asm.h"
#include "textflag.h"

#define EINTR 4
#define ETIMEDOUT 110
#define SYS_exit_group 94
#define SYS_getpid 172
#define SYS_kill 129
#define SYS_rt_sigaction 134

GLOBL ·callUnlessForked(SB), NOPTR|RODATA, $8
DATA ·callUnlessForked(SB)/8, $call<>(SB)
GLOBL ·callWithFrame(SB), NOPTR|RODATA, $8
DATA ·callWithFrame(SB)/8, $loadFrame<>(SB)
GLOBL ·frameCaller(SB), NOPTR|RODATA, $8
DATA ·frameCaller(SB)/8, $callFrame<>(SB)
GLOBL ·handleUnlessForked(SB), NOPTR|RODATA, $8
DATA ·handleUnlessForked(SB)/8, $handle<>(SB)
GLOBL ·exitUnlessForked(SB), NOPTR|RODATA, $8
DATA ·exitUnlessForked(SB)/8, $exit<>(SB)
GLOBL ·quickExitUnlessForked(SB), NOPTR|RODATA, $8
DATA ·quickExitUnlessForked(SB)/8, $quickExit<>(SB)
GLOBL ·faultUnlessForked(SB), NOPTR|RODATA, $8
DATA ·faultUnlessForked(SB)/8, $fault<>(SB)
GLOBL ·maskHandler(SB), NOPTR|RODATA, $8
DATA ·maskHandler(SB)/8, $mask<>(SB)
GLOBL ·timeOutHandler(SB), NOPTR|RODATA, $8
DATA ·timeOutHandler(SB)/8, $timeOut<>(SB)

// Variables are loaded in two steps: in one, the assembler would use R27, which C keeps.

TEXT call<>(SB), NOSPLIT|NOFRAME, $0
	SUB  $16, RSP
	STP  (R19, R30), (RSP)
	CALL (R3)
	MOVD R0, R19
	MOVD $SYS_getpid, R8
	SVC
	MOVD $·ownPID(SB), R9
	MOVD (R9), R9
	CMP  R0, R9
	MOVD R19, R0
	BEQ  parent
	MOVD $·libcExit(SB), R9
	MOVD (R9), R9
	CALL (R9)

parent:
	LDP (RSP), (R19, R30)
	ADD $16, RSP
	RET

TEXT loadFrame<>(SB), NOSPLIT|NOFRAME, $0
	SUB  $16, RSP
	STP  (R29, R30), (RSP)
	MOVD RSP, R29
	MOVD R0, R9
	MOVD frame_stackWords(R9), R10
	MOVD frame_stack(R9), R11
	ADD  R10<<3, R11

push:
	CBZ   R10, registers
	SUB   $2, R10
	LDP.W -16(R11), (R12, R13)
	SUB   $16, RSP
	STP   (R12, R13), (RSP)
	JMP   push

registers:
	LDP   (frame_integers+0)(R9), (R0, R1)
	LDP   (frame_integers+16)(R9), (R2, R3)
	LDP   (frame_integers+32)(R9), (R4, R5)
	LDP   (frame_integers+48)(R9), (R6, R7)
	FLDPD (frame_floats+0)(R9), (F0, F1)
	FLDPD (frame_floats+16)(R9), (F2, F3)
	FLDPD (frame_floats+32)(R9), (F4, F5)
	FLDPD (frame_floats+48)(R9), (F6, F7)
	MOVD  frame_function(R9), R9
	JMP   callFrame<>(SB)

TEXT callFrame<>(SB), NOSPLIT|NOFRAME, $0
	CALL (R9)
	MOVD R29, RSP
	LDP  (RSP), (R29, R30)
	ADD  $16, RSP
	RET

TEXT handle<>(SB), NOSPLIT|NOFRAME, $0
	MOVD R0, R10
	MOVD $SYS_getpid, R8
	SVC
	MOVD $·ownPID(SB), R9
	MOVD (R9), R9
	CMP  R0, R9
	BNE  child
	MOVD R10, R0
	MOVD $·stackStart(SB), R9
	MOVD (R9), R9
	MOVD $·stackSize(SB), R10
	MOVD (R10), R10
	MRS  TPIDR_EL0, R11 // a thread's descriptor is at the top of its stack
	SUB  R9, R11
	CMP  R10, R11
	BHS  direct
	MOVD RSP, R12
	SUB  R9, R12, R11
	CMP  R10, R11
	BLO  direct
	MOVD $·spareStack(SB), R9
	MOVD (R9), R9
	SUB  $16, R9
	STP  (R12, R30), (R9)
	MOVD R9, RSP
	CALL (R1)
	LDP  (RSP), (R12, R30)
	MOVD R12, RSP

child:
	RET

direct:
	JMP (R1)

TEXT quickExit<>(SB), NOSPLIT|NOFRAME, $0
	MOVD R1, R0
	JMP  exit<>(SB)

TEXT exit<>(SB), NOSPLIT|NOFRAME, $0
	MOVD R0, R19
	MOVD $·exitHandler(SB), R9
	MOVD (R9), R1
	CBZ  R1, leave
	CALL handle<>(SB)

leave:
	MOVD R19, R0
	MOVD $SYS_exit_group, R8
	SVC
	RET

TEXT fault<>(SB), NOSPLIT|NOFRAME, $0
	MOVWU R0, R10
	MOVD  $SYS_getpid, R8
	SVC
	MOVD  R0, R11
	MOVD  R10, R0
	MOVD  $·ownPID(SB), R9
	MOVD  (R9), R9
	CMP   R11, R9
	BNE   child
	MOVD  $·faultHandlers(SB), R9
	MOVD  (R9)(R10<<3), R9
	JMP   (R9)

child:
	MOVD $·defaultAction(SB), R1
	MOVD $0, R2
	MOVD $8, R3
	MOVD $SYS_rt_sigaction, R8
	SVC
	MOVD R11, R0
	MOVD R10, R1
	MOVD $SYS_kill, R8
	SVC
	RET

// Offsets in ucontext_t, a handler's third argument.
#define context_mask 40
#define context_result 184

TEXT mask<>(SB), NOSPLIT|NOFRAME, $0
	MOVD $const_goThreadMask, R9
	MOVD R9, context_mask(R2)
	RET

TEXT timeOut<>(SB), NOSPLIT|NOFRAME, $0
	MOVD context_result(R2), R9
	CMN  $EINTR, R9
	BNE  done
	MOVD $-ETIMEDOUT, R9
	MOVD R9, context_result(R2)

done:
	RET
