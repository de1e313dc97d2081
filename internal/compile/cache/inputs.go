package cache

import (
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

var errUntrackable = errors.New("what the compiler saw cannot be known")

// inputs is the state of the files on which a compile depended.
type inputs struct {
	Files            list
	Stamps, Contents [sha256.Size]byte // of all Files together
	Folders          []folder
}

// list holds names in one string, which is quicker to decode than a slice.
type list string

func listOf(names []string) list { return list(strings.Join(names, "\x00")) }

func (l list) names() []string {
	if l == "" {
		return nil
	}
	return strings.Split(string(l), "\x00")
}

// observe records the inputs of a compile that began after start and read the
// given files. It fails if any of them changed meanwhile. assemblerReads says
// that one of them mentions .incbin or .include.
func observe(r Request, read []string, start time.Time) (_ inputs, assemblerReads bool, err error) {
	searched, libraries := r.search()
	lookups := newLookups(start, libraries)
	for _, source := range r.Sources {
		lookups.add(source.Path, scan([]byte(source.Text)))
	}
	lookups.add("", scan([]byte(strings.Join(r.Options, "\n"))))
	var stamps []byte
	contents := sha256.New()
	checked := map[string]bool{}
	for _, path := range read {
		s, stamp, err := summarize(path, start)
		if err != nil || movedSince(path, start, checked) {
			return inputs{}, false, errUntrackable
		}
		stamps = stamp.appendTo(stamps)
		contents.Write(s.hash[:])
		lookups.add(path, s)
	}
	folders, err := lookups.finish(searched, read)
	return inputs{
		Files:    listOf(read),
		Stamps:   sha256.Sum256(stamps),
		Contents: [sha256.Size]byte(contents.Sum(nil)),
		Folders:  folders,
	}, lookups.assemblerReads, err
}

// readRegular returns a file, and its state after it was read. It reads
// nothing of a file that is larger than limit.
func readRegular(path string, limit int64) ([]byte, *unix.Stat_t, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, nil, errUntrackable
	}
	var data []byte
	if info.Size() <= limit {
		data = make([]byte, info.Size())
	}
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, nil, err
	}
	var stat unix.Stat_t
	return data, &stat, unix.Fstat(int(file.Fd()), &stat)
}

// readThroughWorkDir reports whether another working folder would give other files.
func readThroughWorkDir(r Request, read []string, workDir string) bool {
	searched, _ := r.search()
	realWorkDir, _ := filepath.EvalSymlinks(workDir)
	for _, folder := range searched {
		if filepath.IsAbs(folder) {
			continue
		}
		// A compiler may report a file under any of the folder's names.
		resolved, _ := filepath.EvalSymlinks(workDir + "/" + folder)
		for _, name := range []string{filepath.Join(workDir, folder), filepath.Join(realWorkDir, folder), resolved} {
			prefix := strings.TrimSuffix(name, "/") + "/"
			if name != "" && slices.ContainsFunc(read, func(path string) bool { return strings.HasPrefix(path, prefix) }) {
				return true
			}
		}
	}
	return false
}

// untouched reports, without reading any file, that all is as it was.
func (in *inputs) untouched() bool {
	paths := in.Files.names()
	stamps := make([]byte, 0, len(paths)*stampBytes)
	var stat unix.Stat_t
	for _, path := range paths {
		if unix.Stat(path, &stat) != nil {
			return false
		}
		stamps = stampOf(&stat).appendTo(stamps)
	}
	return sha256.Sum256(stamps) == in.Stamps && in.nothingShadowed()
}

// refresh records the files' new stamps if their contents are as they were.
func (in *inputs) refresh(r Request, start time.Time) bool {
	now, _, err := observe(r, in.Files.names(), start)
	if err != nil || now.Contents != in.Contents || !in.nothingShadowed() {
		return false
	}
	*in = now
	return true
}

func (in *inputs) nothingShadowed() bool { return !slices.ContainsFunc(in.Folders, folder.differs) }
