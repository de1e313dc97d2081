package ptxcheck

import (
	"fmt"
	"strings"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/internal/sys/round"
	"github.com/hiploader/hiploader/internal/text/ptx"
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

// Build returns PTX with checks, and the cubin that assemble makes of that. Checks take registers, and a kernel
// with too many cannot run in large blocks. So it may assemble the unchanged text too, and try again with limits.
func Build(text string, assemble func(text string) (cubin []byte, err error)) (checked string, cubin []byte, err error) {
	checked, err = Fit(text, func(text string) (map[string]int, error) {
		assembled, err := assemble(text)
		if err != nil {
			return nil, err
		}
		if strings.Contains(text, Symbol) {
			cubin = assembled
		}
		return registersIn(assembled)
	})
	return checked, cubin, err
}

func registersIn(cubin []byte) (map[string]int, error) {
	file, err := codeobject.Read(cubin)
	if err != nil {
		return nil, err
	}
	registers := map[string]int{}
	for _, object := range file.Objects {
		for _, kernel := range object.Kernels {
			if kernel.Resources != nil {
				registers[kernel.Name] = kernel.Resources.Registers
			}
		}
	}
	return registers, nil
}

// Fit is Build for any assembler. measure returns the registers of each kernel, and is last called with the result.
func Fit(text string, measure func(text string) (registers map[string]int, err error)) (checked string, err error) {
	text = strings.TrimRight(text, "\x00")
	if checked, err = Rewrite(text, nil); err != nil {
		return "", err
	}
	parsed, err := ptx.Parse(text)
	if err != nil {
		return "", err
	}
	// The most warps that must fit, of each kernel that has no limit of its own.
	wanted := map[string]int{}
	for _, item := range parsed.Items {
		switch f := item.Function; {
		case f == nil || !f.Kernel || f.Tuning["maxnreg"] != nil:
		case strings.Contains(item.Text, "%envreg"): // it waits for the whole grid, so all blocks must be resident as before
			wanted[f.Name] = residentWarps
		case f.Tuning["maxntid"] == nil && f.Tuning["reqntid"] == nil:
			wanted[f.Name] = blockWarps
		}
	}
	used, err := measure(checked)
	if err != nil {
		return "", fmt.Errorf("it does not assemble with checks: %w", err)
	}
	tight := false
	for name, most := range wanted {
		tight = tight || warpsWith(used[name]) < most
	}
	if !tight {
		return checked, nil
	}
	plain, err := measure(text)
	if err != nil {
		return "", err
	}
	limits := map[string]int{}
	for name, most := range wanted {
		if warps := min(warpsWith(plain[name]), most); warpsWith(used[name]) < warps {
			limits[name] = min(registerFile/warpSize/warps/registerUnit*registerUnit, maxRegisters)
		}
	}
	if checked, err = Rewrite(text, limits); err == nil {
		_, err = measure(checked)
	}
	return checked, err
}

// warpsWith is how many warps fit on a multiprocessor, if each thread has that many registers.
func warpsWith(registers int) int {
	return min(registerFile/warpSize/round.Up(max(registers, 1), registerUnit)/warpUnit*warpUnit, residentWarps)
}
