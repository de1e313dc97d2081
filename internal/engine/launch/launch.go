// Package launch compiles one kernel and runs it on a list of arguments.
//
// Compiling needs no device, so many kernels can be compiled ahead. A run leaves
// nothing on the device, so many can share one.
package launch

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
)

// Spec says which kernel to launch, and how.
type Spec struct {
	// File is source or a code object, and Kernel a name or a name expression.
	File, Kernel string
	Text         string   // if set, the source, which File only names
	Options      []string // for the compiler
	Shape        hip.Shape
}

// Validate finds the mistakes that need no file to be read.
func (s *Spec) Validate() error {
	if strings.TrimSpace(s.Kernel) == "" {
		return errors.New("the kernel's name is empty")
	}
	return nil
}

// ParseDim reads "X", "X,Y" or "X,Y,Z". The error of a number that is out of range is a [driver.InvalidConfiguration].
func ParseDim(text string) (hip.Dim3, error) {
	extents, parts := [3]uint32{1, 1, 1}, strings.Split(text, ",")
	for i, part := range parts {
		extent, err := strconv.ParseInt(strings.TrimSpace(part), 10, 64)
		if err != nil || i >= len(extents) {
			return hip.Dim3{}, fmt.Errorf("%q is not X, X,Y or X,Y,Z, with whole numbers from 1 to %d", text, uint32(math.MaxUint32))
		}
		if extent < 1 || extent > math.MaxUint32 {
			return hip.Dim3{}, driver.Errorf(driver.InvalidConfiguration, "%q is not X, X,Y or X,Y,Z, with whole numbers from 1 to %d", text, uint32(math.MaxUint32))
		}
		extents[i] = uint32(extent)
	}
	return hip.Dim3{X: extents[0], Y: extents[1], Z: extents[2]}, nil
}
