#include "go_asm.h"
#include "textflag.h"

#define EINTR 4
#define ETIMEDOUT 110
#define SYS_exit_group 231
#define SYS_getpid 39
#define SYS_kill 62
#define SYS_rt_sigaction 13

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

TEXT loadFrame<>(SB), NOSPLIT|NOFRAME, $0
	SUBQ $8, SP
	MOVQ BP, (SP)
	MOVQ SP, BP
	MOVQ DI, R10
	MOVQ frame_stackWords(R10), CX
	MOVQ frame_stack(R10), SI

push:
	TESTQ CX, CX
	JEQ   registers
	DECQ  CX
	MOVQ  (SI)(CX*8), AX
	SUBQ  $8, SP
	MOVQ  AX, (SP)
	JMP   push

registers:
	MOVQ (frame_integers+0)(R10), DI
	MOVQ (frame_integers+8)(R10), SI
	MOVQ (frame_integers+16)(R10), DX
	MOVQ (frame_integers+24)(R10), CX
	MOVQ (frame_integers+32)(R10), R8
	MOVQ (frame_integers+40)(R10), R9
	MOVQ (frame_floats+0)(R10), X0
	MOVQ (frame_floats+8)(R10), X1
	MOVQ (frame_floats+16)(R10), X2
	MOVQ (frame_floats+24)(R10), X3
	MOVQ (frame_floats+32)(R10), X4
	MOVQ (frame_floats+40)(R10), X5
	MOVQ (frame_floats+48)(R10), X6
	MOVQ (frame_floats+56)(R10), X7
	MOVQ frame_function(R10), R11
	MOVQ $8, AX // the vector registers that a variadic function must save
	JMP  callFrame<>(SB)

TEXT callFrame<>(SB), NOSPLIT|NOFRAME, $0
	CALL R11
	MOVQ BP, SP
	MOVQ (SP), BP
	ADDQ $8, SP
	RET

TEXT handle<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ $SYS_getpid, AX
	SYSCALL
	CMPQ AX, ·ownPID(SB)
	JNE  child
	MOVQ 0(FS), AX // a thread's descriptor is at the top of its stack
	SUBQ ·stackStart(SB), AX
	CMPQ AX, ·stackSize(SB)
	JCC  direct
	MOVQ SP, AX
	SUBQ ·stackStart(SB), AX
	CMPQ AX, ·stackSize(SB)
	JCS  direct
	PUSHQ BX
	MOVQ SP, BX
	MOVQ ·spareStack(SB), SP
	CALL SI
	MOVQ BX, SP
	POPQ BX

child:
	RET

direct:
	JMP SI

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

TEXT fault<>(SB), NOSPLIT|NOFRAME, $0
	MOVL DI, DI
	MOVQ $SYS_getpid, AX
	SYSCALL
	CMPQ AX, ·ownPID(SB)
	JNE  child
	LEAQ ·faultHandlers(SB), AX
	MOVQ (AX)(DI*8), AX
	JMP  AX

child:
	MOVQ AX, R8
	LEAQ ·defaultAction(SB), SI
	XORL DX, DX
	MOVQ $8, R10
	MOVQ $SYS_rt_sigaction, AX
	SYSCALL
	MOVQ DI, SI
	MOVQ R8, DI
	MOVQ $SYS_kill, AX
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
