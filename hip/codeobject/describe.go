package codeobject

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// ReservedPrefix begins the names of what a compiler adds to a program for its
// own use. Such kernels and variables are not listed.
const ReservedPrefix = "__hiploader_"

// maxParamBytes is far above what any device takes, and bounds what a caller
// allocates for a launch.
const maxParamBytes = 1 << 20

// describe adds labels and parameter types, from mangled names and notes, to what a format's reader found.
func (o *Object) describe(notes Notes) error {
	o.names = new(nameIndex)
	if notes.Names != nil {
		o.Names = notes.Names
	}
	o.Kernels = slices.DeleteFunc(o.Kernels, func(k Kernel) bool { return strings.Contains(k.Name, ReservedPrefix+"signature") })
	o.Globals = slices.DeleteFunc(o.Globals, func(g Global) bool { return strings.Contains(g.Name, ReservedPrefix) })
	for i := range o.Globals {
		global := &o.Globals[i]
		if global.Size < 0 {
			return fmt.Errorf("variable %.100q has an impossible size", global.Name)
		}
		if global.Label == "" {
			global.Label = Label(global.Name)
		}
	}
	if o.Kernels == nil {
		o.Kernels = []Kernel{}
	}
	for i := range o.Kernels {
		kernel := &o.Kernels[i]
		if !kernel.plausible() {
			return fmt.Errorf("kernel %.100q has impossible parameters or limits", kernel.Name)
		}
		if kernel.Params == nil {
			kernel.Params = []Param{}
		}
		parsed := parseMangled(kernel.Name)
		if kernel.Label == "" {
			kernel.Label = label(kernel.Name, parsed)
		}
		declared, ok := ArgumentSignature(notes.Signatures[kernel.Name])
		if !ok {
			declared = signature(parsed)
		}
		kernel.addTypes(declared)
	}
	return nil
}

func (k *Kernel) plausible() bool {
	end := 0
	for _, p := range k.Params {
		if p.Offset < end || p.Offset > maxParamBytes || p.Size < 0 || p.Size > maxParamBytes-p.Offset {
			return false
		}
		end = p.Offset + p.Size
	}
	return k.Name != "" && k.MaxThreads >= 0 && k.StaticShared >= 0
}

// addTypes gives types to the parameters that have none. A declared type whose
// size disagrees with the compiled layout is ignored.
func (k *Kernel) addTypes(declared []Param) {
	if len(declared) != len(k.Params) {
		return
	}
	for i, p := range declared {
		laidOut := &k.Params[i]
		if laidOut.Spelling != "" || p.Size != 0 && p.Size != laidOut.Size {
			continue
		}
		laidOut.Kind = cmp.Or(p.Kind, laidOut.Kind)
		laidOut.Spelling, laidOut.Elem = p.Spelling, p.Elem
	}
}
