package cache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hiploader/hiploader/internal/sys/round"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

const (
	defaultLimit = 1 << 30
	blockBytes   = 4096 // a file takes whole blocks
	partialMark  = ".partial"
)

var entryName = lazy.Regexp(`^[0-9a-f]{64}(\` + partialMark + `\d+)?$`)

// Limit is the most that the cache holds: LOADER_CACHE_LIMIT, or 1 GiB. It is
// the latter, with an error, if the variable is not a size.
func Limit() (int64, error) {
	text := os.Getenv("LOADER_CACHE_LIMIT")
	if text == "" {
		return defaultLimit, nil
	}
	limit, err := humanize.ParseBytes(text)
	if err != nil || limit > math.MaxInt64 {
		return defaultLimit, fmt.Errorf("LOADER_CACHE_LIMIT is %q, which is not a size such as 500MiB", text)
	}
	return int64(limit), nil
}

// Usage is an amount of cached code.
type Usage struct {
	Entries int   `json:"entries"`
	Bytes   int64 `json:"bytes"`
}

// Usage is what the cache holds.
func (c Cache) Usage() (Usage, error) {
	files, err := c.files()
	return usageOf(files), err
}

// Clean removes every entry, and no other file. It returns what there was.
func (c Cache) Clean() (Usage, error) {
	files, err := c.files()
	if err != nil {
		return Usage{}, err
	}
	for _, file := range files {
		if err := c.remove(file.Name()); err != nil {
			return Usage{}, err
		}
	}
	err = c.remove(ledgerName)
	_ = os.Remove(c.dir) // stays if it holds anything else
	return usageOf(files), err
}

// makeRoom adds an entry's size to the ledger before it is written, so the ledger is never
// too low. Only when the ledger says that the cache is full is it listed, and
// then the least recently used fifth goes.
func (c Cache) makeRoom(bytes int64) error {
	limit, _ := Limit()
	if bytes = onDisk(bytes); bytes > limit {
		return errors.New("larger than the cache")
	}
	ledger, _, err := c.lock(context.Background(), 0, 2*time.Second)
	if err != nil {
		return err
	}
	defer ledger.Close()
	var used int64
	if _, err := fmt.Fscan(ledger, &used); err != nil || used < 0 || used > limit-bytes {
		if used, err = c.trim(min(limit-bytes, limit-limit/5)); err != nil {
			return err
		}
	}
	_, err = ledger.WriteAt(fmt.Appendf(nil, "%20d\n", used+bytes), 0)
	return err
}

func (c Cache) trim(goal int64) (used int64, err error) {
	files, err := c.files()
	if err != nil {
		return 0, err
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for used = usageOf(files).Bytes; used > goal; files = files[1:] {
		if err := c.remove(files[0].Name()); err != nil {
			return 0, err
		}
		used -= onDisk(files[0].Size())
	}
	return used, nil
}

func (c Cache) files() ([]fs.FileInfo, error) {
	listing, err := os.ReadDir(c.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []fs.FileInfo
	for _, item := range listing {
		if info, err := item.Info(); err == nil && info.Mode().IsRegular() && entryName().MatchString(item.Name()) {
			files = append(files, info)
		}
	}
	return files, err
}

func (c Cache) remove(name string) error {
	if err := os.Remove(filepath.Join(c.dir, name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func usageOf(files []fs.FileInfo) Usage {
	usage := Usage{Entries: len(files)}
	for _, file := range files {
		usage.Bytes += onDisk(file.Size())
	}
	return usage
}

func onDisk(bytes int64) int64 { return round.Up(bytes, blockBytes) }
