package libcall

import (
	"runtime"
	"structs"
	"unsafe"
)

// Word is one argument, as a register holds it.
type Word struct {
	Bits    uint64
	IsFloat bool
}

// frame is a call as the processor's C convention lays it out. The assembly reads it.
type frame struct {
	_                structs.HostLayout
	function         uintptr
	stack            *uint64
	stackWords       int // even, which keeps the stack aligned
	integers, floats [8]uint64
}

var integerRegisters = map[string]int{"amd64": 6, "arm64": 8}[runtime.GOARCH]

func newFrame(function uintptr, args []Word) *frame {
	f := &frame{function: function}
	integers, floats := f.integers[:0:integerRegisters], f.floats[:0]
	var stack []uint64
	for _, arg := range args {
		place := &integers
		if arg.IsFloat {
			place = &floats
		}
		if len(*place) == cap(*place) {
			place = &stack
		}
		*place = append(*place, arg.Bits)
	}
	if len(stack)%2 == 1 {
		stack = append(stack, 0)
	}
	f.stack, f.stackWords = unsafe.SliceData(stack), len(stack)
	return f
}
