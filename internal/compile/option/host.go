package option

// HostFlags are for all code that runs on the host's processor. They keep a crash
// where the source says, with its callers on the stack.
var HostFlags = []string{
	"-fPIC", "-fdiagnostics-color=never", "-g1", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls", "-fno-delete-null-pointer-checks",
}
