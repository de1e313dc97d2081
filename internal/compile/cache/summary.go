package cache

import (
	"bytes"
	"crypto/sha256"
	"maps"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// summary is what the cache needs to know of a text.
type summary struct {
	hash [sha256.Size]byte
	// includes are the names that it includes or tests for, each after its < or ".
	includes       list
	macroIncludes  bool // a macro names an include
	macroTests     bool // a macro names the file of a __has_include
	assemblerReads bool // it mentions .incbin or .include
}

// These keep the host small. A file larger than maxHashedBytes is known only by its stamp.
const (
	maxHashedBytes   = 32 << 20
	maxSummaries     = 4096
	maxIncludesBytes = 8 << 10
)

type version struct {
	path string
	stamp
}

// summaries spares each new source the reading of its libraries' many headers.
var summaries, _ = lru.New[version, summary](maxSummaries)

// summarize describes a file, unless it has changed since start.
func summarize(path string, start time.Time) (summary, stamp, error) {
	if stat := new(unix.Stat_t); unix.Stat(path, stat) == nil && !changedSince(stat, start) {
		if s, known := summaries.Get(version{path, stampOf(stat)}); known {
			return s, stampOf(stat), nil
		}
	}
	text, stat, err := readRegular(path, maxHashedBytes)
	if err != nil || changedSince(stat, start) {
		return summary{}, stamp{}, errUntrackable
	}
	s := scan(text)
	if stat.Size > maxHashedBytes {
		text = stampOf(stat).appendTo(nil)
	}
	if s.hash = sha256.Sum256(text); len(s.includes) <= maxIncludesBytes {
		summaries.Add(version{path, stampOf(stat)}, s)
	}
	return s, stampOf(stat), nil
}

var (
	mention          = lazy.Regexp(`^(?:_next)?\s*\(?\s*([<"][^>"\n\x00]+)[>"]`)
	computedTest     = lazy.Regexp(`^(?:_next)?\s*\(\s*\w`)
	assemblerOperand = lazy.Regexp(`^(?:\s|\\t)*\\?"`)
	definition       = lazy.Regexp(`^\s*#\s*define\b`)
)

// scan finds all but the hash. Libraries wrap __has_include in macros such as LIB_HAS_INCLUDE.
func scan(text []byte) summary {
	s := summary{assemblerReads: bytes.Contains(text, []byte("incbin")) || bytes.Contains(text, []byte("INCBIN"))}
	includes := map[string]bool{}
	for _, word := range [][]byte{[]byte("include"), []byte("INCLUDE"), []byte("embed")} {
		for _, after, ok := bytes.Cut(text, word); ok; _, after, ok = bytes.Cut(after, word) {
			at := len(text) - len(after) - len(word)
			before, rest := text[max(0, at-unix.PathMax):at], after[:min(len(after), unix.PathMax)]
			before = before[bytes.LastIndexByte(before, '\n')+1:]
			if bytes.HasSuffix(before, []byte(".")) && assemblerOperand().Match(rest) {
				s.assemblerReads = true
			} else if match := mention().FindSubmatch(rest); match != nil {
				includes[string(match[1])] = true
			} else if bytes.HasSuffix(before, []byte("__has_")) && computedTest().Match(rest) && !definition().Match(before) {
				s.macroTests = true
			} else if string(bytes.TrimSpace(before)) == "#" {
				s.macroIncludes = true
			}
		}
	}
	s.includes = listOf(slices.Collect(maps.Keys(includes)))
	return s
}
