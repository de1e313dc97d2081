package rtc

import (
	"errors"
	"slices"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/cache"
	"github.com/hiploader/hiploader/internal/compile/run"
)

// A precompiled header of NVRTC's is good only in the process that made it, so a
// worker makes them from its second job on.
var (
	precompiled cache.Precompiled
	jobsDone    int
)

// endOfHeader marks how much of a source is precompiled.
const endOfHeader = "#pragma nv_hdrstop\n"

// usePrecompiled returns the start of the translation unit, which begins with prelude, and
// the options that make NVRTC load it precompiled. The text is empty if that cannot be done.
func (b *build) usePrecompiled(prelude string) (text string, options []string) {
	// Headers in memory are written anew for each job.
	if !b.canPrecompile || jobsDone == 0 || len(b.program.Headers) > 0 {
		return "", nil
	}
	includes, rest := run.SplitIncludes(b.program.Source)
	head, directives := prelude, b.directives
	if includes != "" {
		head, directives = head+directives+includes, ""
	}
	head += endOfHeader
	options = append(slices.Clip(b.program.Options), "--pch-messages=false")
	request := cache.Request{Target: b.target, Options: options, Sources: []driver.SourceFile{{Path: b.dialect.programName(b.scratch), Text: head}}}
	header := precompiled.Get(b.scratch, request, func(path string) ([]string, error) {
		t, err := b.library.compile(request.Sources[0].Path, head+"typedef int __hiploader_end;\n", nil, append(slices.Clip(options), "--create-pch="+path), nil, b.output())
		if err != nil || t.log != "" { // a warning would be missing from later logs
			return nil, errors.New("the headers do not compile alone")
		}
		return filesListed(b.scratch)
	})
	if header == nil {
		return "", nil
	}
	b.precompiledReads = append(b.precompiledReads, header.Read...)
	return head + b.named(directives, rest), append(options, "--use-pch="+header.Path)
}
