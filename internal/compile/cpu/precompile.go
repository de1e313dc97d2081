package cpu

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/cache"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// Most of a program's compile is spent on the system headers that it begins with. A worker has g++ precompile
// those that recur. They are known by their preprocessed text, so no change to a file can go unnoticed.
var precompiled struct {
	sync.Mutex
	cache.Precompiled
	seen map[[sha256.Size]byte]bool
}

// lineMarker has the marker itself, whether it enters or leaves a file, and the flags of a system header.
var lineMarker = lazy.Regexp(`^(# \d+ ".*")( [12])?( 3(?: 4)?)?\n`)

// splitHeaders returns the system headers that preprocessed text begins with, without the names of the
// files that included them. The rest keeps all line markers, since the compiler checks how they nest.
func splitHeaders(text string) (headers, rest string) {
	var taken, markers strings.Builder
	var pragmas pragmaState
	system, offset, takenBytes, markerBytes, restOffset := false, 0, 0, 0, 0
	for line := range strings.Lines(text) {
		offset += len(line)
		var marker []string
		if strings.HasPrefix(line, "# ") {
			marker = lineMarker().FindStringSubmatch(line)
		}
		switch {
		case marker != nil:
			markers.WriteString(line)
			if system = marker[3] != ""; system {
				taken.WriteString(marker[1] + marker[3] + "\n")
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
	precompiled.Lock()
	defer precompiled.Unlock()
	if precompiled.seen == nil {
		precompiled.seen = map[[sha256.Size]byte]bool{}
	}
	sum := sha256.Sum256([]byte(headers))
	u.headersRecur, precompiled.seen[sum] = precompiled.seen[sum], true
}

// withPrecompiled returns text that compiles to the same code with these flags.
func (b *build) withPrecompiled(u *unit, text string, flags []string) string {
	if !u.headersRecur {
		return text
	}
	headers, rest := splitHeaders(text)
	precompiled.Lock()
	defer precompiled.Unlock()
	request := cache.Request{Options: flags, Sources: []driver.SourceFile{{Text: headers}}}
	header := precompiled.Get(b.scratch, request, func(path string) ([]string, error) {
		input, err := b.scratch.Write(strings.TrimPrefix(path, b.scratch.Path("")+"/")+".ii", headers)
		if err != nil {
			return nil, err
		}
		log, err := b.run(slices.Concat(flags, []string{"-x", "c++-header", "-fpreprocessed", input, "-o", path}))
		if log != "" { // a warning would be missing from later logs
			err = errors.New(log)
		}
		return nil, err
	})
	if header == nil {
		return text
	}
	// The first lines name the source and its folder.
	start := sourceMarkers().FindString(rest)
	return fmt.Sprintf("%s#pragma GCC pch_preprocess %q\n%s%s", start, header.Path, strings.SplitAfter(start, "\n")[0], rest[len(start):])
}

var sourceMarkers = lazy.Regexp(`^# .*\n(# 1 ".*//"\n)?`)
