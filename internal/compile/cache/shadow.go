package cache

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A compiler lists the files that it read, but not where it looked in vain. A
// file that later appears in such a place would be read instead, or would turn
// a __has_include. So each name that any input mentions is tried in each folder
// that may be searched: too many places, which can only cost a needless compile.

// folder records which names were in a folder.
type folder struct {
	Path            string // may be relative to the working folder
	Stamp           stamp  // zero if it was still changing
	Absent, Present list
}

func (f folder) differs() bool {
	dir, err := unix.Open(f.Path, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return f.Present != ""
	}
	defer unix.Close(dir)
	var stat unix.Stat_t
	if unix.Fstat(dir, &stat) == nil && stampOf(&stat) == f.Stamp {
		return false
	}
	exists := func(name string) bool { return unix.Fstatat(dir, name, &stat, 0) == nil }
	missing := func(name string) bool { return !exists(name) }
	return slices.ContainsFunc(f.Absent.names(), exists) || slices.ContainsFunc(f.Present.names(), missing)
}

// lookups gathers the places in which a compile may have looked.
type lookups struct {
	start          time.Time
	names          map[string]bool
	found          map[string]map[string]fileType // by folder and name
	macroIncluders []string                       // folders of the files in which a macro names an include
	untrackable    bool

	assemblerReads bool // a text mentions .incbin or .include
}

// fileType is the S_IFMT part of a file's mode, or zero if there is no file.
type fileType uint32

func newLookups(start time.Time, libraries []string) *lookups {
	p := &lookups{start: start, names: map[string]bool{}, found: map[string]map[string]fileType{}}
	for _, name := range libraries {
		p.names[name] = true
	}
	return p
}

// add takes the summary of the text at path.
func (p *lookups) add(path string, s summary) {
	for _, include := range s.includes.names() {
		name := include[1:]
		if p.names[name] = true; include[0] == '"' {
			p.try(parent(path), name)
		}
	}
	if s.macroIncludes {
		p.macroIncluders = append(p.macroIncluders, parent(path))
	}
	p.untrackable = p.untrackable || s.macroTests // only the preprocessor knows the name
	p.assemblerReads = p.assemblerReads || s.assemblerReads
}

// try follows name down from dir for as long as it exists.
func (p *lookups) try(dir, name string) {
	if filepath.IsAbs(name) {
		dir = "/"
	}
	for element := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '/' }) {
		if p.found[dir] == nil {
			p.found[dir] = map[string]fileType{}
		}
		path := dir + "/" + element
		kind, tried := p.found[dir][element]
		if !tried {
			var stat unix.Stat_t
			if unix.Stat(path, &stat) == nil {
				kind = fileType(stat.Mode & unix.S_IFMT)
				p.untrackable = p.untrackable || kind == unix.S_IFREG && changedSince(&stat, p.start)
			}
			p.found[dir][element] = kind
		}
		if kind != unix.S_IFDIR {
			return
		}
		dir = path
	}
}

func (p *lookups) finish(searched, read []string) ([]folder, error) {
	for _, path := range read {
		if endings := endingsOf(path); !slices.ContainsFunc(endings, func(name string) bool { return p.names[name] }) {
			// A macro or an option named it, by any of these.
			for _, name := range endings {
				p.names[name] = true
			}
		}
	}
	for _, dir := range slices.Concat(searched, p.macroIncluders) {
		for name := range p.names {
			p.try(dir, name)
		}
	}
	if p.untrackable {
		return nil, errUntrackable
	}
	var folders []folder
	for _, dir := range slices.Sorted(maps.Keys(p.found)) {
		folders = append(folders, p.describe(dir))
	}
	return folders, nil
}

func (p *lookups) describe(dir string) folder {
	var absent, present []string
	for name, kind := range p.found[dir] {
		switch kind {
		case 0:
			absent = append(absent, name)
		case unix.S_IFREG:
			present = append(present, name)
		}
	}
	f := folder{Path: dir, Absent: listOf(absent), Present: listOf(present)}
	var stat unix.Stat_t
	if unix.Stat(dir, &stat) == nil && !changedSince(&stat, p.start) {
		f.Stamp = stampOf(&stat)
	}
	return f
}

// endingsOf "/a/b/c.h" are "a/b/c.h", "b/c.h" and "c.h".
func endingsOf(path string) []string {
	var endings []string
	for _, rest, ok := strings.Cut(path, "/"); ok; _, rest, ok = strings.Cut(rest, "/") {
		endings = append(endings, rest)
	}
	return endings
}
