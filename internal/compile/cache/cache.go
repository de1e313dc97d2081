// Package cache keeps compiled code on disk, for all of a user's processes.
//
// An entry is named by a hash of its request, and records the state of every
// file that the compiler read or might have read in its place. The cache only
// saves time: where it cannot be read or written, code is compiled.
package cache

import (
	"context"
	"os"
	"path/filepath"

	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/process/sandbox"
)

// Cache is the cache in one folder.
type Cache struct{ dir string }

// In returns the cache in dir, which may also hold others' files.
func In(dir string) Cache { return Cache{filepath.Join(dir, sandbox.CacheFolder)} }

// Do returns the cached output for r, without its Read, or else that of compile.
func (c Cache) Do(ctx context.Context, r Request, compile func() (run.Output, error)) (output run.Output, cached bool, err error) {
	workDir, err := os.Getwd()
	if err != nil || r.hasHiddenOptions() {
		output, err = compile()
		return output, false, err
	}
	keys := r.keys(workDir)
	find := func(current func(*inputs) bool) (key, *entry) {
		for _, k := range []key{keys.here, keys.anywhere, keys.sandbox} {
			if e := c.read(k); e != nil && (e.Sandbox == keys.sandbox || r.MayRead(e.Inputs.Files.names())) && current(&e.Inputs) {
				return k, e
			}
		}
		return key{}, nil
	}
	if _, found := find((*inputs).untouched); found != nil {
		return found.output(), true, nil
	}

	release, err := c.lockEntry(ctx, keys.anywhere)
	if err != nil {
		return run.Output{}, false, err
	}
	defer release()
	// The last holder of the lock may have compiled it.
	if _, found := find((*inputs).untouched); found != nil {
		return found.output(), true, nil
	}
	start := nextTick()
	// A checkout may only have touched the headers.
	if k, found := find(func(old *inputs) bool { return old.refresh(r, start) }); found != nil {
		c.write(k, found)
		return found.output(), true, nil
	}

	if output, err = compile(); err != nil {
		return output, false, err
	}
	seen, assemblerReads, err := observe(r, output.Read, start)
	if err != nil || assemblerReads && output.AssemblerUnlisted {
		return output, false, nil
	}
	k := keys.anywhere
	if output.SandboxOnly || output.AssemblerUnlisted { // macros can hide an .incbin from observe
		k = keys.sandbox
	} else if readThroughWorkDir(r, output.Read, workDir) {
		k = keys.here
	}
	c.write(k, &entry{Inputs: seen, Sandbox: keys.sandbox, Log: output.Log, Image: output.Image})
	return output, false, nil
}
