// Package race finds races, and reads of what nothing wrote, in the logs of the blocks that the CPU device
// runs with checks. A block's threads run one at a time, so its log is in the order that things happened.
//
// Barriers and a warp's exchanges order accesses exactly. Atomic and volatile accesses and fences are
// taken to order all that they could, whatever their addresses. So this errs towards silence.
package race

import "structs"

// Event is an entry of a block's log. It mirrors hiploader/cpu/hooks.h.
type Event struct {
	_       structs.HostLayout
	Address uint64
	// Value is what the memory held before. After an exchange it has a bit for each lane that took part.
	Value uint64
	// Site stands for the instruction.
	Site    uint32
	Bytes   uint32
	Thread  uint16
	Op      Op
	Changed bool // by a write or an atomic operation
}

// Op is what a thread did.
type Op uint8

// Those before Fence are accesses.
const (
	Read Op = iota
	Write
	VolatileRead
	VolatileWrite
	AtomicLoad
	AtomicStore
	AtomicUpdate
	AtomicSwap // an exchange, or a compare and swap
	Fence
	Gate // an access to a barrier that the device library makes of volatile variables
	AfterExchange
	AfterBarrier
	AfterTurn  // the thread has let others run, in a loop that may be a wait
	Misaligned // never logged
)

// Atomic reports whether op is an atomic access.
func (op Op) Atomic() bool { return op >= AtomicLoad && op <= AtomicSwap }

// Reads reports whether op is an access that only reads.
func (op Op) Reads() bool { return op == Read || op == VolatileRead || op == AtomicLoad }

// Access is one side of a Report.
type Access struct {
	time  uint64 // 0 if there is none
	Block uint64 // its index in the grid
	Action
}

// Action is what an Access did. It is a type of its own because Go copies a struct of over four fields in wide moves,
// which stall on the narrow ones that have just filled it in.
type Action struct {
	Site   uint32
	Thread uint16
	Op     Op
	step   uint8 // how many accesses to shared memory its thread has made since it last met other lanes
}

// Kind is what a Report tells of.
type Kind uint8

// The first three are sure.
const (
	MissingBarrier Kind = iota
	LostUpdate
	OutOfStep // lanes of one warp, which ran here in another order than they would in step
	Suspected
	InStep // lanes of one warp, which ran here in the order that they would in step
	Unwritten
)

// Sure reports whether k is a bug whatever the program means.
func (k Kind) Sure() bool { return k <= OutOfStep }

// Report is a pair of accesses that nothing orders, or for Unwritten one read.
type Report struct {
	Kind           Kind
	Access, Other  Access
	Address, Bytes uint64
	Array          *Array // nil in global memory
}
