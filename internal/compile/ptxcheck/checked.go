package ptxcheck

import (
	"fmt"
	"strings"

	"github.com/hiploader/hiploader/internal/text/lazy"
	"github.com/hiploader/hiploader/internal/text/ptx"
)

// Checked is PTX with checks.
type Checked struct {
	source                      *ptx.Module
	head, tables, code, runtime string
	separable                   bool // whether the code and the runtime may be linked
}

var runtimeHeader = lazy.Regexp(`(?m)^\.func .*$`)

// linksAlike reports whether code that is linked behaves as it does in one module. nvlink gives dynamic shared memory no more than the
// usual alignment, and a recursive kernel no stack. A device function, or the runtime, also limits the registers of all who call it.
func linksAlike(m *ptx.Module) bool {
	const usualAlignment = 16
	for f := range m.Functions {
		if !f.Kernel || f.Tuning["maxnreg"] != nil {
			return false
		}
	}
	for v := range m.Variables {
		if v.Space == "shared" && v.Align > usualAlignment {
			return false
		}
	}
	return true
}

func (c *Checked) declarations(linkage string) string {
	var text strings.Builder
	for _, header := range runtimeHeader().FindAllString(c.runtime, -1) {
		text.WriteString(linkage + header + ";\n")
	}
	return text.String()
}

// String is the code and the runtime as one module.
func (c *Checked) String() string { return c.head + c.declarations("") + c.tables + c.code + c.runtime }

// Split returns the two as modules to be linked, or else the whole and "". In one module the runtime is assembled
// again for each kernel, which takes longer than a small kernel does. Apart, it is the same text for many modules.
func (c *Checked) Split() (code, runtime string) {
	if !c.separable {
		return c.String(), ""
	}
	imports := fmt.Sprintf(".extern %s;\n.extern %s;\n.extern %s;\n", accessesVariable, boundsVariable, linkVariable())
	return c.head + c.declarations(".extern ") + c.tables + c.code,
		c.head + imports + c.declarations(".visible ") + runtimeHeader().ReplaceAllString(c.runtime, ".visible $0")
}
