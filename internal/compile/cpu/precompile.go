package cpu

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/cache"
	"github.com/hiploader/hiploader/internal/compile/cpu/rewrite"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// Most of a program's compile is spent on the system headers that it begins with. A worker has g++ precompile
// those that recur. They are known by their preprocessed text, so no change to a file can go unnoticed.
var precompiled struct {
	cache.Precompiled
	seen sync.Map // by the hash of the text
}

// splitHeaders returns the system headers that preprocessed text begins with, without the names of the
// files that included them. The rest keeps all line markers, since the compiler checks how they nest.
func splitHeaders(text string) (headers, rest string) {
	var taken, markers strings.Builder
	taken.Grow(len(text))
	var pragmas pragmaState
	system, offset, takenBytes, markerBytes, restOffset := false, 0, 0, 0, 0
	for line := range strings.Lines(text) {
		offset += len(line)
		switch marker, isMarker := rewrite.ParseMarker(line); {
		case isMarker:
			markers.WriteString(line)
			if system = marker.IsSystem(); system {
				taken.WriteString(marker.Unnested())
			} else if pragmas.isInitial() {
				takenBytes, markerBytes, restOffset = taken.Len(), markers.Len(), offset
			}
		case system:
			taken.WriteString(line)
			pragmas.read(line)
		case strings.TrimSpace(line) != "":
			return taken.String()[:takenBytes], markers.String()[:markerBytes] + text[restOffset:]
		}
	}
	return "", text
}

// pragmaState follows the pragmas that govern later code. A precompiled header forgets them.
type pragmaState struct {
	pushed  map[string]int // by the stack's name
	lasting bool           // one was outside any push and pop
}

var statefulPragma = lazy.Regexp(`^#pragma\s+(?:GCC\s+)?(?:(pack|diagnostic|visibility)\b[\s(]*(push|pop)?|(push|pop|reset)_options|target|optimize)`)

func (p *pragmaState) read(line string) {
	if !strings.HasPrefix(line, "#pragma") {
		return
	}
	words := statefulPragma().FindStringSubmatch(line)
	if words == nil {
		return
	}
	if p.pushed == nil {
		p.pushed = map[string]int{}
	}
	switch stack, verb := words[1], words[2]+words[3]; {
	case verb == "push":
		p.pushed[stack]++
	case p.pushed[stack] == 0:
		p.lasting = true
	case verb == "pop":
		if p.pushed[stack]--; p.pushed[stack] == 0 {
			delete(p.pushed, stack)
		}
	}
}

func (p *pragmaState) isInitial() bool { return !p.lasting && len(p.pushed) == 0 }

// noteHeaders sets u.headersRecur.
func (b *build) noteHeaders(u *unit) {
	if b.clang {
		return
	}
	headers, _ := splitHeaders(u.preprocessed)
	if headers == "" {
		return
	}
	_, u.headersRecur = precompiled.seen.LoadOrStore(sha256.Sum256([]byte(headers)), true)
}

// withPrecompiled returns text that compiles to the same code with these flags. If it also returns an object file,
// the text must be linked with that, which holds the runtime, and the source in hooks.
func (b *build) withPrecompiled(u *unit, text string, flags []string, hooks string) (_, runtime string) {
	if !u.headersRecur {
		return text, ""
	}
	headers, rest := splitHeaders(text)
	source := u.runtimeSource(headers)
	request := cache.Request{Options: flags, Sources: []driver.SourceFile{{Text: headers}}, Settings: [][]string{{source}}}
	header := precompiled.Get(b.scratch, request, func(path string) ([]string, error) {
		if source == "" {
			return nil, b.compileKept(headers, path, flags, "-x", "c++-header", "-fpreprocessed")
		}
		separate := addedHeader("hiploader/cpu/separate.h")
		var both errgroup.Group
		both.Go(func() error { return b.compileKept(source+separate+hooks, path+".o", flags, runtimeFlags...) })
		err := b.compileKept(rewrite.WithoutRuntime(headers)+separate, path, flags, "-x", "c++-header", "-fpreprocessed")
		return nil, errors.Join(err, both.Wait())
	})
	if header == nil {
		return text, ""
	}
	if source != "" {
		runtime = header.Path + ".o"
	}
	// The first lines name the source and its folder.
	start := sourceMarkers().FindString(rest)
	return fmt.Sprintf("%s#pragma GCC pch_preprocess %q\n%s%s", start, header.Path, strings.SplitAfter(start, "\n")[0], rest[len(start):]), runtime
}

// compileKept makes a file that later jobs use. It fails at a warning, which would be missing from their logs.
func (b *build) compileKept(text, path string, flags []string, mode ...string) error {
	input, err := b.scratch.Write(strings.TrimPrefix(path, b.scratch.Path("")+"/")+".ii", text)
	if err != nil {
		return err
	}
	log, err := b.run(flags, mode, []string{input, "-o", path})
	if log != "" {
		return errors.New(log)
	}
	return err
}

var sourceMarkers = lazy.Regexp(`^# .*\n(# 1 ".*//"\n)?`)
