package driver

// Finding is one thing that a kernel's checks have noticed. A driver fills in what it knows, and
// checked mode words it as a [Fault] or a [Note].
type Finding struct {
	Kind FindingKind
	Access
	// Other is the earlier access of a race.
	Other *Access

	Space Space
	// Address and Bytes are those of the access. In shared memory any origin will do, if Object.Base has the same.
	Address uint64
	Bytes   int
	// Object is what the access was meant for. Checked mode finds its own buffers, so a driver sets
	// this only for a shared array or a variable.
	Object Object
	// Detail is the expression of a FailedAssertion, or the whole sentence of an Unchecked finding. For
	// any other kind it may add a remedy.
	Detail string
}

// FindingKind says what a kernel's checks have noticed.
type FindingKind string

// The first five kinds are faults, and the rest are notes.
const (
	BadAddress      FindingKind = "bad-address" // outside all live memory, or outside its shared array
	Misaligned      FindingKind = "misaligned"  // Address is no multiple of Bytes
	DataRace        FindingKind = "race"
	FailedAssertion FindingKind = "assertion"
	Trap            FindingKind = "trap"

	SuspectedRace FindingKind = "suspected-race"
	PoisonRead    FindingKind = "poison-read"
	Unchecked     FindingKind = "unchecked"
)

// Access says which thread did what, and where in the source.
type Access struct {
	Op Op
	// File and Line are the innermost place in the user's own code, outside the headers that define
	// such calls as atomicAdd. They are empty without line information.
	File string
	Line int
	// Block and Thread are blockIdx and threadIdx, unless ThreadUnknown is set.
	Block, Thread Dim3
	ThreadUnknown bool
}

// Op is a kind of access to memory. It is empty if that is unknown.
type Op string

// The kinds, as messages spell them.
const (
	Read   Op = "read"
	Write  Op = "write"
	Atomic Op = "atomic update"
)

// Space is a kind of memory that a kernel can address.
type Space string

// The spaces. All that is none of the others is global.
const (
	GlobalSpace Space = ""
	SharedSpace Space = "shared"
	LocalSpace  Space = "local"
	HeapSpace   Space = "heap" // where a kernel's own malloc allocates
)

// Object is an array or an allocation. Its zero value means that none is known.
type Object struct {
	Name  string // as the source has it, or lowered; empty for dynamic shared memory
	Base  uint64
	Bytes int
	// ElementBytes is the size of an element. If it is 0, the declaration in the source stands in.
	ElementBytes int
}

// Note is something suspect that decides no verdict.
type Note struct {
	Kind    NoteKind `json:"kind"`
	Message string   `json:"message"` // one line
	// Source quotes the lines that Message names, where they can be read.
	Source []SourceLine `json:"source,omitempty"`
}

// NoteKind classifies a Note.
type NoteKind string

// The kinds, as reports spell them.
const (
	UninitializedRead NoteKind = "uninitialized-read"
	PossibleRace      NoteKind = "possible-race"
	Leak              NoteKind = "leak"
	RuntimeError      NoteKind = "runtime-error"
	NotChecked        NoteKind = "unchecked"
)

// NoteKinds lists them all.
var NoteKinds = []NoteKind{UninitializedRead, PossibleRace, Leak, RuntimeError, NotChecked}

// SourceLine is a line of the user's source.
type SourceLine struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Text string `json:"text,omitempty"` // empty if the file could not be read
}
