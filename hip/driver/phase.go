package driver

// Phase is how far a piece of work had come when it went wrong.
type Phase string

// The phases, as reports spell them.
const (
	StartPhase   Phase = "start"
	CompilePhase Phase = "compile"
	LoadPhase    Phase = "load"
	LaunchPhase  Phase = "launch"
	DlopenPhase  Phase = "dlopen"
	DlsymPhase   Phase = "dlsym"
	CallPhase    Phase = "call"
	DlclosePhase Phase = "dlclose"
)

// Phases lists them all.
var Phases = []Phase{StartPhase, CompilePhase, LoadPhase, LaunchPhase, DlopenPhase, DlsymPhase, CallPhase, DlclosePhase}
