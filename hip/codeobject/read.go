package codeobject

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"runtime"

	"github.com/hiploader/hiploader/hip/driver"
)

// Read describes a code object, a bundle of them, or a shared library. Its
// errors have the code [driver.InvalidImage].
func Read(data []byte) (file *File, err error) {
	defer reportInvalid(&err)
	r := reader{expansion: expansionLimit(len(data))}
	return r.file(data[:len(data):len(data)])
}

var errTruncated = errors.New("it is truncated or corrupt")

// reportInvalid gives an error the code InvalidImage. The readers slice their input by the offsets in it
// and rely on Go's bounds checks, so it also turns a failed check into an error.
func reportInvalid(err *error) {
	switch cause := recover().(type) {
	case nil:
	case runtime.Error:
		*err = errTruncated
	default:
		panic(cause)
	}
	if *err != nil {
		*err = driver.Errorf(driver.InvalidImage, "not a valid code object: %v", *err)
	}
}

// span is size bytes of data from offset. It panics if they are not all there.
func span(data []byte, offset, size uint64) []byte {
	return data[offset:len(data):len(data)][:size:size]
}

func hasMagic(data []byte, magic string) bool { return bytes.HasPrefix(data, []byte(magic)) }

// reader holds what is shared by all the parts of one file.
type reader struct {
	expansion uint64 // how many more bytes its parts may expand to
}

func (r *reader) file(data []byte) (*File, error) {
	file := &File{}
	var err error
	switch {
	case len(data) == 0:
		return nil, errors.New("it is empty")
	case hasMagic(data, bundleMagic):
		file.Format = FormatBundle
		file.Objects, err = r.bundle(data)
	case hasMagic(data, compressedBundleMagic):
		file.Format = FormatCompressedBundle
		file.Objects, err = r.compressedBundle(data)
	case hasMagic(data, fatbinMagic):
		file.Format = FormatFatbin
		file.Objects, err = r.fatbin(data)
	default:
		object, err := readObject(data)
		if errors.Is(err, errHostCode) {
			return r.library(data)
		}
		if err != nil {
			return nil, err
		}
		return &File{Format: object.Format, Objects: []Object{*object}}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Format, err)
	}
	return file, nil
}

var errHostCode = errors.New("it holds host code, not device code")

// readObject reads the code for one target.
func readObject(data []byte) (*Object, error) {
	if !hasMagic(data, elf.ELFMAG) {
		return readPTX(data)
	}
	f, err := parseELF(data)
	if err != nil {
		return nil, err
	}
	image, notes, err := splitNotes(data, f.size)
	if err != nil {
		return nil, err
	}
	var object *Object
	switch f.machine {
	case elf.EM_AMDGPU:
		object, err = readAMDGPU(f)
	case elf.EM_CUDA:
		object, err = readCubin(f)
	default:
		if object, err = readCPU(f); object == nil && err == nil {
			err = errHostCode
		}
	}
	if err != nil {
		return nil, err
	}
	object.Image, object.Checked = image, notes.Checked
	return object, object.describe(notes)
}
