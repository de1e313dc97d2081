package codeobject

import (
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/round"
)

// residentThreads is how many threads one multiprocessor holds, by the vendors' tables.
var residentThreads = map[string]int{
	"sm_50": 2048, "sm_52": 2048, "sm_53": 2048, "sm_60": 2048, "sm_61": 2048, "sm_62": 2048, "sm_70": 2048, "sm_72": 2048, "sm_75": 1024,
	"sm_80": 2048, "sm_86": 1536, "sm_87": 1536, "sm_89": 1536, "sm_90": 2048, "sm_100": 2048, "sm_103": 2048, "sm_120": 1536, "sm_121": 1536,
	"gfx90a": 2048, "gfx942": 2048, "gfx950": 2048,
}

// ResidentThreads is how many threads one multiprocessor of that architecture holds, or 0 if that is not known.
func ResidentThreads(arch string) int {
	arch, _, _ = strings.Cut(arch, ":")
	if strings.HasPrefix(arch, "sm_") {
		arch = strings.TrimRight(arch, "af")
	}
	return residentThreads[arch]
}

// resources describes a kernel that has that many registers and bytes of stack in each thread. Its
// occupancy is the most that the registers allow: a launch's block and shared memory may lower it.
func (k *Kernel) resources(target driver.Target, registers, stackBytes int) *driver.Resources {
	r := &driver.Resources{Registers: registers, SpillBytes: &stackBytes, SharedBytes: k.StaticShared}
	// On all these, each quarter of a multiprocessor has 512 registers for each lane, and gives them out in eights.
	if most := ResidentThreads(target.Arch); most > 0 && registers > 0 {
		r.Occupancy = min(1, float64(4*(512/round.Up(registers, 8))*target.WarpSize)/float64(most))
	}
	return r
}
