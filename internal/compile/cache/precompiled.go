package cache

import (
	"fmt"
	"os"

	"github.com/hiploader/hiploader/internal/compile/run"
)

// A worker makes no more precompiled headers once it has tried this many, or they take this much.
const (
	maxPrecompiled      = 16
	maxPrecompiledBytes = 256 << 20
)

// Precompiled holds one worker's precompiled headers. No compiler notices every change
// to the files behind one, so they are watched as those of a cache entry are.
type Precompiled struct {
	headers map[key]*Header
	tried   int
	bytes   int64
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
	if h, known := p.headers[k]; known && (h == nil || h.inputs.untouched()) {
		return h
	}
	if p.tried >= maxPrecompiled || p.bytes >= maxPrecompiledBytes {
		return nil
	}
	if p.tried++; p.headers == nil {
		p.headers = map[key]*Header{}
	}
	p.headers[k] = nil
	h, start := &Header{Path: scratch.Path(fmt.Sprintf("%s/%d.pch", run.Kept, p.tried))}, nextTick()
	var err error
	if h.Read, err = create(h.Path); err == nil {
		h.inputs, _, err = observe(r, h.Read, start)
	}
	if info, statErr := os.Stat(h.Path); statErr == nil {
		if p.bytes += info.Size(); err == nil {
			p.headers[k] = h
		}
	}
	return p.headers[k]
}
