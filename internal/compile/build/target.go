package build

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/option"
	"github.com/hiploader/hiploader/internal/sys/isa"
)

// Targets reads names such as sm_90, compute_80, gfx90a:xnack-, x86-64-v2 and
// cpu, which is this processor. warpSize is that of CPU targets, or 0 for 32.
func Targets(names []string, warpSize int) ([]driver.Target, error) {
	var targets []driver.Target
	for _, name := range names {
		target, err := parseTarget(name, warpSize)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(targets, target) {
			targets = append(targets, target)
		}
	}
	return targets, nil
}

func parseTarget(name string, warpSize int) (driver.Target, error) {
	if name == string(driver.CPU) {
		name = isa.Family()
	}
	switch _, isLevel := isa.Find(name); {
	case strings.Contains(name, ","):
		return driver.Target{}, fmt.Errorf("%q is more than one target: name each by itself", name)
	case option.VendorOf(name) != "":
		return driver.Target{Backend: option.VendorOf(name), Arch: name}, nil
	case isLevel && name != "":
		warpSize, err := isa.WarpSize(warpSize)
		if err != nil {
			return driver.Target{}, err
		}
		return driver.Target{Backend: driver.CPU, Arch: name, WarpSize: warpSize}, nil
	}
	return driver.Target{}, fmt.Errorf("%q is not a target such as sm_90, compute_80, gfx942, cpu or %s", name, isa.Levels()[0].Name)
}
