package codeobject

import (
	"debug/elf"
	"errors"
)

// peekFunc returns size bytes of an image from offset, or panics as span does.
type peekFunc func(offset, size uint64) []byte

func peekInto(data []byte) peekFunc {
	return func(offset, size uint64) []byte { return span(data, offset, size) }
}

// maxImageSize bounds the length that an image of unknown length may claim.
const maxImageSize = 1 << 32

// ImageSize finds the length of an image known only by its address, as
// hipModuleLoadData gets it. prefix returns the image's first n bytes, or fewer
// if it cannot. No byte past the end of a valid image, or past the NUL of a
// string, is read. Errors have the code [driver.InvalidImage].
func ImageSize(prefix func(n int) []byte) (size int, err error) {
	defer reportInvalid(&err)
	peek := func(offset, size uint64) []byte {
		return span(prefix(int(min(endOf(offset, size), maxImageSize))), offset, size)
	}
	length, err := imageSize(peek)
	if err == nil && length > maxImageSize {
		err = errTruncated
	}
	if err != nil {
		return 0, err
	}
	return int(length), nil
}

func imageSize(peek peekFunc) (uint64, error) {
	startsWith := func(magic string) bool {
		for i := range uint64(len(magic)) {
			if peek(i, 1)[0] != magic[i] {
				return false
			}
		}
		return true
	}
	switch {
	case startsWith(elf.ELFMAG):
		size, err := elfSize(peek)
		if err != nil || !hasNotes(peek(0, elfHeaderSize)) {
			return size, err
		}
		return size + notesHeaderSize + uint64(le.Uint32(peek(size, notesHeaderSize)[len(notesMagic):])), nil
	case startsWith(bundleMagic):
		_, size := bundleEntries(peek)
		return size, nil
	case startsWith(compressedBundleMagic):
		header, err := parseCompressedHeader(peek)
		if err == nil && header.total == 0 {
			err = errors.New("a compressed bundle of version 1 does not state its length: load it from a file")
		}
		return header.total, err
	case startsWith(fatbinMagic):
		return endOf(fatbinExtent(peek)), nil
	}
	var size uint64
	for peek(size, 1)[0] != 0 {
		size++
	}
	return size + 1, nil
}
