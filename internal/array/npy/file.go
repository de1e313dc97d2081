package npy

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"syscall"

	"github.com/hiploader/hiploader/internal/array"
	"github.com/hiploader/hiploader/internal/sys/atomicfile"
)

// File is an open .npy file. Its elements are read when they are asked for,
// and come in C order and little-endian, however they are stored.
type File struct {
	array.Array
	file *os.File
}

// Open reads a file's header, and checks it against the file's size.
func Open(path string) (*File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO must not block
	if err != nil {
		return nil, err
	}
	h, err := checkedHeader(file)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	stored := array.Array{Type: h.elem, Shape: h.shape, Read: func(dst []byte, first int) error {
		if _, err := file.ReadAt(dst, h.size+int64(first*h.elem.Size)); err != nil {
			return fmt.Errorf("reading %s: %w", path, err)
		}
		if h.bigEndian {
			swapBytes(dst, h.elem.Part().Size)
		}
		return nil
	}}
	if h.fortran {
		stored = inCOrder(stored)
	}
	return &File{stored, file}, nil
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

func checkedHeader(file *os.File) (header, error) {
	info, err := file.Stat()
	if err != nil {
		return header{}, err
	}
	if !info.Mode().IsRegular() {
		return header{}, errors.New("it is not a regular file")
	}
	h, err := readHeader(file)
	if err != nil {
		return header{}, err
	}
	// More data than the shape needs is a second array or damage: neither is safe to ignore.
	if need, have := int64(h.shape.Len()*h.elem.Size), info.Size()-h.size; need != have {
		problem := map[bool]string{true: "it is truncated", false: "it holds more than one array, or is damaged"}[have < need]
		return header{}, fmt.Errorf("%s: the shape %v of %v needs %d bytes of data, and it has %d", problem, h.shape, h.elem, need, have)
	}
	return h, nil
}

func swapBytes(data []byte, size int) {
	switch size {
	case 2:
		words := array.View[uint16](data)
		for i, word := range words {
			words[i] = bits.ReverseBytes16(word)
		}
	case 4:
		words := array.View[uint32](data)
		for i, word := range words {
			words[i] = bits.ReverseBytes32(word)
		}
	case 8:
		words := array.View[uint64](data)
		for i, word := range words {
			words[i] = bits.ReverseBytes64(word)
		}
	}
}

// Save replaces the file at path with a, or leaves it as it was. It follows a link.
func Save(ctx context.Context, path string, a array.Array) error {
	head, err := encodeHeader(a.Type, a.Shape)
	if err != nil {
		return err
	}
	return atomicfile.File(path, 0o666, func(file *os.File) error {
		if _, err := file.Write(head); err != nil {
			return err
		}
		return a.Each(ctx, func(chunk []byte, first int) error {
			_, err := file.WriteAt(chunk, int64(len(head)+first*a.Type.Size))
			return err
		})
	})
}
