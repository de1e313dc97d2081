package option

import "slices"

// HostFlags are for all code that runs on the host's processor. They keep a crash
// where the source says, with its callers on the stack.
var HostFlags = []string{
	"-fPIC", "-fdiagnostics-color=never", "-g1", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls", "-fno-delete-null-pointer-checks",
}

// TypeFlags go before the user's options for a library. They add the types of functions to the debug
// information, and leave out the costly rest: where variables are, and the members of headers' structs.
func TypeFlags(clang bool, given []string) []string {
	switch {
	case slices.ContainsFunc(given, func(word string) bool { return word == "-g" || word == "-g2" || word == "-g3" || word == "-ggdb" }):
		return nil
	case clang:
		return []string{"-g2"}
	}
	return []string{"-g2", "-fno-var-tracking", "-gno-statement-frontiers", "-femit-struct-debug-baseonly"}
}
