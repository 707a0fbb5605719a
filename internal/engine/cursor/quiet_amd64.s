//go:build !purego && !race

#include "go_asm.h"
#include "textflag.h"

// func quiet(c *Cursor) (id int64, count uint64)
TEXT ·quiet(SB), NOSPLIT, $0-24
	MOVQ c+0(FP), DI
	CMPB state_direct(DI), $0
	JEQ  other

	// Time.At of the counter: R8 is the time, and R9 its tick.
	RDTSC
	SHLQ    $32, DX
	ORQ     AX, DX
	MOVQ    const_timeFrom(DI), SI
	SUBQ    SI, DX
	MOVL    const_timeRate(DI), R8
	IMULQ   DX, R8
	SHRQ    $const_timePoint, R8
	ADDQ    const_timeAt(DI), R8
	MOVL    const_timeReach(DI), AX
	CMPQ    DX, AX
	JCC     look
	CMPQ    SI, const_timeFrom(DI)
	JNE     other
	MOVBLZX state_fraction(DI), CX
	MOVQ    R8, R9
	SHRQ    CX, R9
	CMPQ    R9, state_limit(DI)
	JCC     other

	// AX is the word as read, SI the tick's first position, BX the index to issue in
	// that tick, and R10 what that skips.
	MOVBLZX state_shift(DI), CX
	MOVQ    state_next(DI), AX
	MOVQ    R9, SI
	SHLQ    CX, SI
	XORL    R10, R10
	MOVQ    AX, BX
	SUBQ    SI, BX
	JCS     fresh
	MOVQ    BX, DX
	SHRQ    CX, DX
	TESTQ   DX, DX
	JNE     other          // the word is ahead of the time, or sealed

swap:
	ADDQ     BX, SI
	LEAQ     1(SI), DX
	LOCK
	CMPXCHGQ DX, state_next(DI)
	JNE      lost
	MOVBLZX  state_timeShift(DI), CX
	SHLQ     CX, R9
	MOVBLZX  state_seqShift(DI), CX
	SHLQ     CX, BX
	ORQ      state_base(DI), R9
	ORQ      BX, R9
	SUBQ     state_skipped(DI), SI
	MOVQ     R9, id+8(FP)
	MOVQ     SI, count+16(FP)
	RET

fresh:
	// quietStart
	MOVQ  AX, R11
	ADDQ  R8, AX
	MOVQ  $const_golden, BX
	MULQ  BX
	XORQ  DX, AX
	IMULQ AX, BX
	SHRQ  $1, BX
	NEGL  CX
	SHRQ  CX, BX
	MOVQ  R11, AX

	LEAQ (SI)(BX*1), R10
	SUBQ AX, R10
	LOCK
	ADDQ R10, state_skipped(DI)
	JMP  swap

lost:
	LOCK
	SUBQ R10, state_skipped(DI)
	MOVQ $0, id+8(FP)
	MOVQ $0, count+16(FP)
	RET

look:
	JMP ·lookFirst(SB)

other:
	JMP ·quietInGo(SB)
