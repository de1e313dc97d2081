// Package argument is the "with what" of a check. It parses arguments that are
// given as text, such as "f32:1024,fill=0,want=y.npy", puts them on a device, and
// compares the buffers with what was wanted. The comparing is done in the host, so
// the code under test cannot claim a pass.
package argument

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/internal/array/shm"
)

// List is the arguments of one check, and the settings that they are made and compared with.
type List struct {
	Args []Arg
	// Set holds the values of global variables.
	Set []Setting
	// Rtol and Atol replace the tolerances that each buffer's type and wanted values give.
	Rtol, Atol *float64
	Seed       uint64 // of fill=random and fill=normal
	// While a check runs, Wanted holds its reference's results. Kept receives its own, if it is a reference.
	Wanted, Kept *Results
	// Shared holds the arrays that are named "shm:...".
	Shared *shm.Lease
}

// Validate finds the mistakes that need no file to be read.
func (l *List) Validate() error {
	for name, tolerance := range map[string]*float64{"rtol": l.Rtol, "atol": l.Atol} {
		if tolerance != nil && !(*tolerance >= 0 && *tolerance <= math.MaxFloat64) {
			return fmt.Errorf("%s is %v, but must be finite and not negative", name, *tolerance)
		}
	}
	return l.refuseSharedOverlap()
}

// Globals names the variables that the list sets.
func (l *List) Globals() (names []string) {
	for _, setting := range l.Set {
		names = append(names, setting.global)
	}
	return names
}

// WithoutSaving returns a copy of the list that writes no file and keeps no result.
func (l List) WithoutSaving() *List {
	l.Args, l.Kept = slices.Clone(l.Args), nil
	for i := range l.Args {
		l.Args[i].save = ""
	}
	return &l
}

// Files lists the .npy files that hold inputs, that hold wanted values, and that are written.
func (l *List) Files() (inputs, wanted, saved []string) {
	add := func(paths *[]string, path string) {
		if path != "" && !shm.IsName(path) {
			*paths = append(*paths, path)
		}
	}
	for _, arg := range l.Args {
		add(&inputs, arg.path)
		add(&saved, arg.save)
		if arg.want != nil {
			add(&wanted, arg.want.path)
		}
	}
	for _, setting := range l.Set {
		add(&inputs, setting.path)
	}
	return inputs, wanted, saved
}

// Resolve makes a relative path start from dir. Unlike filepath.Join it keeps
// "..", which means something else after a link.
func Resolve(dir, path string) string {
	if dir == "" || dir == "." || filepath.IsAbs(path) || shm.IsName(path) {
		return path
	}
	return strings.TrimSuffix(dir, "/") + "/" + path
}
