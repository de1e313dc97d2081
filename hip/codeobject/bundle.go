package codeobject

import (
	"bytes"
	"crypto/md5"
	"errors"
	"fmt"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/round"
)

const (
	bundleMagic           = "__CLANG_OFFLOAD_BUNDLE__"
	compressedBundleMagic = "CCOB"
	bundleHeaderSize      = uint64(len(bundleMagic) + 8)
	bundleEntrySize       = 24 // without its ID
	bundleAlignment       = 4096
	maxBundleEntries      = 4096
)

type bundleEntry struct {
	id           string
	offset, size uint64
}

// bundleEntries reads a bundle's table, and finds where the bundle ends.
func bundleEntries(peek peekFunc) (entries []bundleEntry, end uint64) {
	count := le.Uint64(peek(0, bundleHeaderSize)[len(bundleMagic):])
	if count > maxBundleEntries {
		return nil, endOf(maxImageSize, count)
	}
	position := bundleHeaderSize
	for range count {
		fields := peek(position, bundleEntrySize)
		id := peek(position+bundleEntrySize, le.Uint64(fields[16:]))
		position += bundleEntrySize + uint64(len(id))
		entry := bundleEntry{id: string(id), offset: le.Uint64(fields), size: le.Uint64(fields[8:])}
		if entry.size > 0 {
			entries = append(entries, entry)
			end = max(end, endOf(entry.offset, entry.size))
		}
	}
	return entries, max(end, position)
}

func (r *reader) bundle(data []byte) ([]Object, error) {
	entries, end := bundleEntries(peekInto(data))
	if end > uint64(len(data)) {
		return nil, errTruncated
	}
	objects := []Object{}
	for _, entry := range entries {
		image := span(data, entry.offset, entry.size)
		intermediate := strings.Contains(entry.id, "spirv") || hasMagic(image, "BC\xc0\xde")
		if strings.HasPrefix(entry.id, "host-") || intermediate {
			continue
		}
		if err := r.spend(entry.size); err != nil {
			return nil, err
		}
		object, err := readObject(image)
		if err != nil {
			return nil, fmt.Errorf("entry %.100q: %w", entry.id, err)
		}
		objects = append(objects, *object)
	}
	return objects, nil
}

type compressedHeader struct {
	method                uint16
	size, total, expanded uint64 // total is 0 in version 1
}

func parseCompressedHeader(peek peekFunc) (compressedHeader, error) {
	fields := peek(0, 20)
	h := compressedHeader{method: le.Uint16(fields[6:])}
	switch version := le.Uint16(fields[4:]); version {
	case 1:
		h.size, h.expanded = 20, uint64(le.Uint32(fields[8:]))
	case 2:
		h.size, h.total, h.expanded = 24, uint64(le.Uint32(fields[8:])), uint64(le.Uint32(fields[12:]))
	case 3:
		h.size, h.total, h.expanded = 32, le.Uint64(fields[8:]), le.Uint64(peek(16, 8))
	default:
		return h, fmt.Errorf("version %d of compressed bundles is unknown", version)
	}
	return h, nil
}

func (r *reader) compressedBundle(data []byte) ([]Object, error) {
	h, err := parseCompressedHeader(peekInto(data))
	if err != nil {
		return nil, err
	}
	if h.total != 0 {
		data = span(data, 0, h.total)
	}
	methods := []decompressor{expandZlib, expandZstd}
	if int(h.method) >= len(methods) {
		return nil, fmt.Errorf("compression method %d is unknown", h.method)
	}
	plain, err := r.expand(methods[h.method], data[h.size:], h.expanded)
	if err != nil {
		return nil, err
	}
	if hash := md5.Sum(plain); !bytes.Equal(hash[:8], data[h.size-8:h.size]) || !hasMagic(plain, bundleMagic) {
		return nil, errors.New("its contents do not match its checksum")
	}
	return r.bundle(plain)
}

// Bundle joins images, each for one target, into an offload bundle. The HIP
// runtime can load its AMD entries.
func Bundle(images ...[]byte) (bundle []byte, err error) {
	defer reportInvalid(&err)
	// Clang's tools want an entry for the host, though it is empty.
	ids, images := []string{"host-x86_64-unknown-linux--"}, append([][]byte{nil}, images...)
	tableSize := int(bundleHeaderSize) + bundleEntrySize + len(ids[0])
	for _, image := range images[1:] {
		object, err := readObject(image[:len(image):len(image)])
		if err != nil {
			return nil, err
		}
		id := bundleID(object)
		ids = append(ids, id)
		tableSize += bundleEntrySize + len(id)
	}
	table := le.AppendUint64([]byte(bundleMagic), uint64(len(images)))
	bundle = make([]byte, tableSize)
	for i, image := range images {
		bundle = append(bundle, make([]byte, round.Up(len(bundle), bundleAlignment)-len(bundle))...)
		for _, field := range []int{len(bundle), len(image), len(ids[i])} {
			table = le.AppendUint64(table, uint64(field))
		}
		table = append(table, ids[i]...)
		bundle = append(bundle, image...)
	}
	copy(bundle, table)
	return bundle, nil
}

func bundleID(o *Object) string {
	switch o.Backend {
	case driver.AMD:
		return "hipv4-" + amdTriple + o.Arch
	case driver.NVIDIA:
		return "hip-nvptx64-nvidia-cuda--" + o.Arch
	}
	return "hip-cpu-unknown-linux--" + o.Arch
}
