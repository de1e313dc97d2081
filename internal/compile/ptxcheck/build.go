package ptxcheck

import (
	"fmt"
	"maps"
	"strings"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/internal/sys/round"
)

// A multiprocessor's registers, and how they are handed out.
const (
	registerFile = 64 << 10
	registerUnit = 8
	warpUnit     = 4
	warpSize     = 32
	maxRegisters = 255
	// The most warps in a block, and on a multiprocessor.
	blockWarps, residentWarps = 32, 64
)

// RuntimeRegisters is for a runtime that is assembled apart. It lets a multiprocessor hold all its warps.
const RuntimeRegisters = registerFile / warpSize / residentWarps

// Registers has those of each kernel, by name.
type Registers map[string]int

// RegistersIn reads them from a cubin.
func RegistersIn(cubin []byte) (Registers, error) {
	file, err := codeobject.Read(cubin)
	if err != nil {
		return nil, err
	}
	registers := Registers{}
	for _, object := range file.Objects {
		for _, kernel := range object.Kernels {
			if kernel.Resources != nil {
				registers[kernel.Name] = kernel.Resources.Registers
			}
		}
	}
	return registers, nil
}

// Build adds checks to PTX, and has assemble assemble the result. Checks take registers, and a kernel with too many cannot run
// in large blocks. So it may ask plain for those of the unchanged code, and then call assemble again, with limits in the text.
func Build(text string, assemble func(*Checked) (Registers, error), plain func() (Registers, error)) error {
	checked, err := Rewrite(text, nil)
	if err != nil {
		return err
	}
	// The most warps that must fit, of each kernel that has no limit of its own.
	wanted := map[string]int{}
	for _, item := range checked.source.Items {
		switch f := item.Function; {
		case f == nil || !f.Kernel || f.Tuning["maxnreg"] != nil:
		case strings.Contains(item.Text, "%envreg"): // it waits for the whole grid, so all blocks must be resident as before
			wanted[f.Name] = residentWarps
		case f.Tuning["maxntid"] == nil && f.Tuning["reqntid"] == nil:
			wanted[f.Name] = blockWarps
		}
	}
	used, err := assemble(checked)
	if err != nil {
		return fmt.Errorf("it does not assemble with checks: %w", err)
	}
	maps.DeleteFunc(wanted, func(name string, most int) bool { return warpsWith(used[name]) >= most })
	if len(wanted) == 0 {
		return nil
	}
	unchanged, err := plain()
	if err != nil {
		return err
	}
	limits := map[string]int{}
	for name, most := range wanted {
		if warps := min(warpsWith(unchanged[name]), most); warpsWith(used[name]) < warps {
			limits[name] = min(registerFile/warpSize/warps/registerUnit*registerUnit, maxRegisters)
		}
	}
	if len(limits) == 0 {
		return nil
	}
	if checked, err = Rewrite(text, limits); err == nil {
		_, err = assemble(checked)
	}
	return err
}

// warpsWith is how many warps fit on a multiprocessor, if each thread has that many registers.
func warpsWith(registers int) int {
	return min(registerFile/warpSize/round.Up(max(registers, 1), registerUnit)/warpUnit*warpUnit, residentWarps)
}
