package rtc

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/hiploader/hiploader/internal/compile/ptxcheck"
)

// withChecks returns the code that checked mode runs, if that was asked for. It is a cubin, since workers assemble
// in parallel and a device's process would not. If that fails it is the PTX, and the driver tries for itself.
func (b *build) withChecks(t translation) []byte {
	if !b.program.Checked || len(t.ptx) == 0 {
		return nil
	}
	if _, cubin, err := ptxcheck.Build(string(t.ptx), b.assemble); err == nil {
		return cubin
	}
	return t.ptx
}

func (b *build) assemble(text string) ([]byte, error) {
	source, err := b.scratch.Write("checked.ptx", text)
	if err != nil {
		return nil, err
	}
	args := []string{"--gpu-name=" + b.arch, source, "-o", b.scratch.Path("checked.cubin")}
	if slices.Contains(b.program.Options, "--fmad=false") {
		args = append(args, "--fmad=false")
	}
	if _, err := b.scratch.Run(filepath.Join(b.toolkit.Root, "bin", "ptxas"), args...); err != nil {
		return nil, err
	}
	return os.ReadFile(b.scratch.Path("checked.cubin"))
}
