package ptxcheck

import (
	"cmp"
	"slices"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/ptxcheck/layout"
	"github.com/hiploader/hiploader/internal/text/lazy"
	"github.com/hiploader/hiploader/internal/text/ptx"
)

// libraryFile matches the headers of toolkits, our own, and Triton's library: a user wants the line that calls them.
var libraryFile = lazy.Regexp(`/(?:targets/[^/]+|cuda(?:-[0-9.]+)?(?:/bin/\.\.)?|nvidia/[^/]+|usr)/include/|/cccl/|` +
	`/prelude/|(?:^|/)hiploader/(?:device|nvidia|prelude)|/hip/hip_\w+\.h$|/triton/language/|__nv_nvrtc_builtin_header`)

// locator follows a function's .loc directives.
type locator struct {
	module  *module
	users   map[ptx.Position]ptx.Position // the innermost place of the user's, for each place that has been seen
	current ptx.Position
}

// move relies on the caller of an inlined function having had a directive before.
func (l *locator) move(at, caller ptx.Position) {
	user := at
	if caller.Line != 0 && (at.Line == 0 || libraryFile().MatchString(l.module.Files[at.File])) {
		user = cmp.Or(l.users[caller], caller)
	}
	if l.users[at] = user; user.Line != 0 {
		l.current = user
	}
}

// place numbers an instruction, and one of its accesses if a is not nil.
func (m *module) place(s *statement, a *access) int {
	d := &m.description
	file := m.Files[s.at.File]
	if !slices.Contains(d.Files, file) {
		d.Files = append(d.Files, file)
	}
	p := layout.Place{File: slices.Index(d.Files, file), Line: s.at.Line}
	if a != nil {
		p.Op, p.Bytes, p.Align = a.op, a.bytes, a.align
		if space := a.target(); space == "shared" || space == "local" {
			p.Space = driver.Space(space)
		}
		if v := a.array; v != nil {
			if p.Array = true; !isDynamic(v) {
				p.ArrayBytes = v.Bytes
				p.Name = v.Name
			}
		}
	}
	if _, known := m.places[p]; !known {
		m.places[p], d.Places = len(d.Places), append(d.Places, p)
	}
	return m.places[p]
}
