package plugin

import (
	"github.com/hiploader/hiploader/internal/process/reaper"
	"github.com/hiploader/hiploader/internal/process/supervise"
)

// Program describes an executable that gets the sandbox, the limits and the GPU of a plugin with this Spec.
func (s Spec) Program() (supervise.Program, error) {
	s, err := s.withOneVisibleGPU()
	return supervise.Program{Sandbox: s.Sandbox, Limits: reaper.Limits{Memory: s.MemoryLimit, Scratch: s.ScratchLimit, Processes: s.ProcessLimit}}, err
}
