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

	"github.com/hiploader/hiploader/hip/driver"
)

// Cache is the cache in one folder.
type Cache struct{ dir string }

// In returns the cache in dir, which may also hold others' files.
func In(dir string) Cache { return Cache{filepath.Join(dir, "hiploader-compiled")} }

// Do returns the cached output for r, without its Read, or else that of compile.
func (c Cache) Do(ctx context.Context, r Request, compile func() (driver.Output, error)) (output driver.Output, cached bool, err error) {
	workDir, err := os.Getwd()
	if err != nil || r.hasHiddenOptions() {
		output, err = compile()
		return output, false, err
	}
	keys := r.keys(workDir)
	if found := c.find(keys, (*inputs).untouched); found != nil {
		return found.output(), true, nil
	}

	release, err := c.claim(ctx, keys.anywhere)
	if err != nil {
		return driver.Output{}, false, err
	}
	defer release()
	// The claim's last holder may have compiled it.
	if found := c.find(keys, (*inputs).untouched); found != nil {
		return found.output(), true, nil
	}
	start := nextTick()
	keep := func(e *entry) {
		if e.Inputs.NeedWorkDir {
			c.write(keys.here, e)
		} else {
			c.write(keys.anywhere, e)
		}
	}

	// A checkout may only have touched the headers.
	if found := c.find(keys, func(old *inputs) bool { return old.refresh(r, workDir, start) }); found != nil {
		keep(found)
		return found.output(), true, nil
	}
	if output, err = compile(); err != nil {
		return output, false, err
	}
	if seen, err := observe(r, output.Read, workDir, start); err == nil {
		keep(&entry{Inputs: seen, Log: output.Log, Image: output.Image})
	}
	return output, false, nil
}

func (c Cache) find(keys keys, valid func(*inputs) bool) *entry {
	for _, k := range []key{keys.here, keys.anywhere} {
		if e := c.read(k); e != nil && valid(&e.Inputs) {
			return e
		}
	}
	return nil
}
