// Package launch runs one kernel on arguments that are given as text, and
// judges its results in the host.
//
// A [Check] is compiled without a device, so many can be compiled ahead. Its
// run leaves nothing on the device, so many can share one.
package launch

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/hip"
)

// MaxRepeat bounds [Check.Repeat].
const MaxRepeat = 10_000_000

// Check is one launch, and what is expected of it.
type Check struct {
	// File is source or a code object, and Kernel a name or a name expression.
	File, Kernel string
	Options      []string // for the compiler
	Shape        hip.Shape
	Args         []Arg
	Set          []Setting
	// Rtol and Atol replace the tolerances that each buffer's type and wanted values give.
	Rtol, Atol *float64
	Seed       uint64 // of fill=random
	// Repeat is the number of further launches, which are timed.
	Repeat int
}

// Validate finds the mistakes that need no file to be read.
func (c *Check) Validate() error {
	for name, tolerance := range map[string]*float64{"rtol": c.Rtol, "atol": c.Atol} {
		if tolerance != nil && !(*tolerance >= 0 && *tolerance <= math.MaxFloat64) {
			return fmt.Errorf("%s is %v, but must be finite and not negative", name, *tolerance)
		}
	}
	if c.Repeat < 0 || c.Repeat > MaxRepeat {
		return fmt.Errorf("repeat is %d, but must be from 0 to %d", c.Repeat, MaxRepeat)
	}
	if strings.TrimSpace(c.Kernel) == "" {
		return errors.New("the kernel's name is empty")
	}
	return nil
}

// Inputs lists the files that the check reads, other than headers.
func (c *Check) Inputs() []string {
	paths := []string{c.File}
	add := func(v value) {
		if v.path != "" {
			paths = append(paths, v.path)
		}
	}
	for _, arg := range c.Args {
		add(arg.value)
		if arg.want != nil {
			add(*arg.want)
		}
	}
	for _, setting := range c.Set {
		add(setting.value)
	}
	return paths
}

// Outputs lists the files that the check writes.
func (c *Check) Outputs() (paths []string) {
	for _, arg := range c.Args {
		if arg.save != "" {
			paths = append(paths, arg.save)
		}
	}
	return paths
}

// ParseDim reads "X", "X,Y" or "X,Y,Z".
func ParseDim(text string) (hip.Dim3, error) {
	extents, parts := [3]uint32{1, 1, 1}, strings.Split(text, ",")
	for i, part := range parts {
		extent, err := strconv.ParseUint(strings.TrimSpace(part), 10, 32)
		if err != nil || extent == 0 || i >= len(extents) {
			return hip.Dim3{}, fmt.Errorf("%q is not X, X,Y or X,Y,Z, with whole numbers from 1 to %d", text, uint32(math.MaxUint32))
		}
		extents[i] = uint32(extent)
	}
	return hip.Dim3{X: extents[0], Y: extents[1], Z: extents[2]}, nil
}

// Resolve makes a relative path start from dir. Unlike filepath.Join it keeps
// "..", which means something else after a link.
func Resolve(dir, path string) string {
	if dir == "" || dir == "." || filepath.IsAbs(path) {
		return path
	}
	return strings.TrimSuffix(dir, "/") + "/" + path
}
