//go:build !purego

#include "textflag.h"

// func ReadCycles() uint64
TEXT ·ReadCycles(SB), NOSPLIT, $0-8
	MRS  CNTVCT_EL0, R0
	MOVD R0, ret+0(FP)
	RET
