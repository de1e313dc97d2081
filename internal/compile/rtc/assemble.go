package rtc

import (
	"os"
	"path/filepath"
	"slices"
)

// assemblerOptions are those of the program that change what its PTX computes.
func (b *build) assemblerOptions() []string {
	if slices.Contains(b.program.Options, "--fmad=false") {
		return []string{"--fmad=false"}
	}
	return nil
}

func (b *build) assemble(name, text string, options ...string) (path string, err error) {
	source, err := b.scratch.Write(name+".ptx", text)
	if err != nil {
		return "", err
	}
	return b.runTool("ptxas", name+".cubin", append(options, source)...)
}

func (b *build) runTool(tool, output string, args ...string) (path string, err error) {
	path = b.scratch.Path(output)
	if _, err := b.scratch.Run(filepath.Join(b.toolkit.Root, "bin", tool), append(args, "-arch="+b.arch, "-o", path)...); err != nil {
		return "", err
	}
	return path, nil
}

func readFile(path string, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}
