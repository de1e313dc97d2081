package cache

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/hiploader/hiploader/internal/compile/run"
)

// A worker makes no more precompiled headers once it has tried this many, or they take this much.
const (
	maxPrecompiled      = 16
	maxPrecompiledBytes = 256 << 20
)

// Precompiled holds one worker's precompiled headers. No compiler notices every change
// to the files behind one, so they are watched as those of a cache entry are.
// Several can be made at once.
type Precompiled struct {
	mu      sync.Mutex
	headers map[key]func() *Header // each waits until its header is made
	tried   int
	bytes   atomic.Int64
}

// Header is a precompiled header.
type Header struct {
	Path   string
	Read   []string // the files that it was made from
	inputs inputs
}

// Get returns the precompiled header for r, or nil if there can be none. If it is missing
// or out of date, create writes it to path and returns the files that the compiler read.
func (p *Precompiled) Get(scratch run.Scratch, r Request, create func(path string) (read []string, err error)) *Header {
	k := r.keys("").anywhere // a worker stays in one folder
	p.mu.Lock()
	header, known := p.headers[k]
	p.mu.Unlock()
	if known {
		if h := header(); h == nil || h.inputs.untouched() {
			return h
		}
	}
	p.mu.Lock()
	if _, begun := p.headers[k]; begun == known { // else another goroutine has just begun it
		if p.tried >= maxPrecompiled || p.bytes.Load() >= maxPrecompiledBytes {
			p.mu.Unlock()
			return nil
		}
		if p.tried++; p.headers == nil {
			p.headers = map[key]func() *Header{}
		}
		path := scratch.Path(fmt.Sprintf("%s/%d.pch", run.Kept, p.tried))
		p.headers[k] = sync.OnceValue(func() *Header { return p.make(r, path, create) })
	}
	header = p.headers[k]
	p.mu.Unlock()
	return header()
}

func (p *Precompiled) make(r Request, path string, create func(path string) ([]string, error)) *Header {
	h, start := &Header{Path: path}, nextTick()
	var err error
	if h.Read, err = create(path); err == nil {
		h.inputs, _, err = observe(r, h.Read, start)
	}
	info, statErr := os.Stat(path)
	if statErr != nil {
		return nil
	}
	if p.bytes.Add(info.Size()); err != nil {
		return nil
	}
	return h
}
