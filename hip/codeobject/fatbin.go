package codeobject

import "fmt"

// NVIDIA does not document fatbins. This is what its tools write.
const (
	fatbinMagic = "\x50\xed\x55\xba"

	fatbinPTX   = 1
	fatbinCubin = 2

	fatbinLZ4  = 0x2000
	fatbinZstd = 0x8000

	fatbinMinEntryHeader = 64
)

// fatbinExtent is where a fatbin's entries lie.
func fatbinExtent(peek peekFunc) (offset, size uint64) {
	const headerSize = 16
	header := peek(0, headerSize)
	return max(headerSize, uint64(le.Uint16(header[6:]))), le.Uint64(header[8:])
}

func (r *reader) fatbin(data []byte) ([]Object, error) {
	peek := peekInto(data)
	objects := []Object{}
	for entries := peek(fatbinExtent(peek)); len(entries) > 0; {
		header := span(entries, 0, uint64(le.Uint32(entries[4:])))
		if len(header) < fatbinMinEntryHeader {
			return nil, errTruncated
		}
		payload := span(entries, uint64(len(header)), le.Uint64(header[8:]))
		entries = entries[len(header)+len(payload):]
		if kind := le.Uint16(header); kind != fatbinPTX && kind != fatbinCubin {
			continue // input for the link-time optimiser, which no driver loads
		}
		object, err := r.fatbinEntry(header, payload)
		if err != nil {
			return nil, fmt.Errorf("entry for sm_%d: %w", le.Uint32(header[28:]), err)
		}
		objects = append(objects, *object)
	}
	return objects, nil
}

func (r *reader) fatbinEntry(header, payload []byte) (*Object, error) {
	flags := le.Uint64(header[40:])
	if flags&(fatbinLZ4|fatbinZstd) == 0 {
		return readObject(payload)
	}
	decompress := expandZstd
	if flags&fatbinLZ4 != 0 {
		decompress = expandLZ4
	}
	image, err := r.expand(decompress, payload[:le.Uint32(header[16:])], le.Uint64(header[56:]))
	if err != nil {
		return nil, err
	}
	return readObject(image)
}
