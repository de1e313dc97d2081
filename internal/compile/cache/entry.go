package cache

import (
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/hiploader/hiploader/internal/compile/run"
)

// entryVersion is part of every key, so other releases' entries are never read.
const entryVersion = "2"

// touchInterval is how closely an entry's mtime follows its last use.
const touchInterval = time.Minute

// entry is stored as MessagePack, followed by a checksum. That makes syncing
// needless: what a power cut tears is rebuilt.
type entry struct {
	Inputs  inputs
	Sandbox key // of the request that it was compiled for
	Log     string
	Image   []byte
}

func (e *entry) output() run.Output { return run.Output{Image: e.Image, Log: e.Log} }

func (c Cache) path(k key) string { return filepath.Join(c.dir, hex.EncodeToString(k[:])) }

func checksum(k key, body []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(k[:]), crc32.IEEETable, body)
}

// read returns nil for an entry that is absent or corrupt.
func (c Cache) read(k key) *entry {
	data, stat, err := readRegular(c.path(k), math.MaxInt64)
	end := len(data) - crc32.Size
	if err != nil || end < 0 || checksum(k, data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return nil
	}
	var e entry
	if msgpack.Unmarshal(data[:end], &e) != nil {
		return nil
	}
	if time.Since(time.Unix(stat.Mtim.Unix())) > touchInterval {
		_ = os.Chtimes(c.path(k), time.Time{}, time.Now())
	}
	return &e
}

// write makes the entry appear whole, or not at all.
func (c Cache) write(k key, e *entry) {
	data, err := msgpack.Marshal(e)
	if err != nil {
		return
	}
	data = binary.LittleEndian.AppendUint32(data, checksum(k, data))
	if c.makeRoom(int64(len(data))) != nil {
		return
	}
	partial, err := os.CreateTemp(c.dir, filepath.Base(c.path(k))+partialMark)
	if err != nil {
		return
	}
	_, err = partial.Write(data)
	if partial.Close() != nil || err != nil || os.Rename(partial.Name(), c.path(k)) != nil {
		_ = os.Remove(partial.Name())
	}
}
