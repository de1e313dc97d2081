package rtc

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"

	"github.com/hiploader/hiploader/internal/compile/ptxcheck"
	"github.com/hiploader/hiploader/internal/compile/run"
)

// withChecks returns the code that checked mode runs, if that was asked for. It is a cubin, since workers assemble
// in parallel and a device's process would not. If that fails it is the PTX, and the driver tries for itself.
func (b *build) withChecks(t translation) []byte {
	if !b.program.Checked || len(t.ptx) == 0 {
		return nil
	}
	var cubin []byte
	err := ptxcheck.Build(string(t.ptx), func(checked *ptxcheck.Checked) (_ ptxcheck.Registers, err error) {
		if cubin, err = b.link(checked.Split()); err != nil {
			return nil, err
		}
		return ptxcheck.RegistersIn(cubin)
	}, func() (ptxcheck.Registers, error) { return ptxcheck.RegistersIn(t.image) })
	if err != nil {
		return t.ptx
	}
	return cubin
}

// runtimes has the object file of each runtime that this worker has assembled, by its target and text.
var runtimes = map[string]string{}

// link makes a cubin of checked code and its runtime.
func (b *build) link(code, runtime string) ([]byte, error) {
	options := b.assemblerOptions()
	if runtime == "" {
		return readFile(b.assemble("checked", code, options...))
	}
	var assembling sync.WaitGroup
	var runtimeErr error
	if key := b.arch + runtime; runtimes[key] == "" {
		assembling.Go(func() {
			name := fmt.Sprintf("%s/%x", run.Kept, sha256.Sum256([]byte(key)))
			runtimes[key], runtimeErr = b.assemble(name, runtime, "--compile-only", fmt.Sprint("--maxrregcount=", ptxcheck.RuntimeRegisters))
		})
	}
	object, err := b.assemble("checked", code, append(options, "--compile-only")...)
	if assembling.Wait(); err != nil || runtimeErr != nil {
		return nil, errors.Join(err, runtimeErr)
	}
	return readFile(b.runTool("nvlink", "linked.cubin", object, runtimes[b.arch+runtime]))
}
