package codeobject

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// expansionLimit is how much a file's parts may take together. Real device code
// shrinks to between a third and a fiftieth.
func expansionLimit(fileSize int) uint64 { return min(64<<20+128*uint64(fileSize), 16<<30) }

// A decompressor expands packed, to at most size bytes.
type decompressor func(packed []byte, size uint64) ([]byte, error)

// spend counts a part against the file's limit. Parts that are not compressed
// count too, as many entries can point to the same bytes.
func (r *reader) spend(size uint64) error {
	if size > r.expansion {
		return fmt.Errorf("a part claims to hold %d bytes, too many for a file of this size", size)
	}
	r.expansion -= size
	return nil
}

func (r *reader) expand(decompress decompressor, packed []byte, size uint64) ([]byte, error) {
	if err := r.spend(size); err != nil {
		return nil, err
	}
	data, err := decompress(packed, size)
	if err != nil {
		return nil, fmt.Errorf("its compressed data is corrupt: %w", err)
	}
	if uint64(len(data)) != size {
		return nil, errors.New("its compressed data is not of the stated size")
	}
	return data[:size:size], nil
}

func expandZlib(packed []byte, size uint64) ([]byte, error) {
	stream, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(stream, int64(size)+1))
}

func expandZstd(packed []byte, size uint64) ([]byte, error) {
	const usualWindow = 8 << 20 // a stream may ask for this much whatever its size
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(size+usualWindow))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return decoder.DecodeAll(packed, nil)
}

func expandLZ4(packed []byte, size uint64) ([]byte, error) {
	const maxRatio = 255
	data := make([]byte, min(size, maxRatio*uint64(len(packed))))
	n, err := lz4.UncompressBlock(packed, data)
	return data[:n], err
}
