// Package npy reads and writes NumPy's array files, versions 1 to 3.
package npy

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/internal/array"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

const (
	magic          = "\x93NUMPY"
	maxHeaderBytes = 1 << 20
	dataAlignment  = 64
)

// classes maps NumPy's kinds. It has none for bfloat16, which its ml_dtypes
// extension stores as two raw bytes.
var classes = map[string]array.Class{
	"b": array.Bool, "i": array.Int, "u": array.Uint, "f": array.Float, "c": array.Complex, "V": array.BFloat,
}

// bytewise maps the descriptions of 8-bit floats, as ml_dtypes writes them. NumPy cannot load its
// "f1", so we write that type as a record whose one field has the type's name.
var bytewise = map[string]array.Class{"V1": array.E4M3, "f1": array.E5M2}

const e5m2Record = "[('f8e5m2', '|u1')]"

var otherKinds = map[string]string{
	"O": "Python objects", "U": "strings", "S": "strings", "M": "dates", "m": "time spans", "V": "raw bytes",
}

type header struct {
	elem      array.Type
	shape     array.Shape
	bigEndian bool
	fortran   bool
	size      int64 // bytes before the data
}

var errCutShort = errors.New("its header is cut short")

func readHeader(r io.Reader) (header, error) {
	start := make([]byte, len(magic)+2)
	n, err := io.ReadFull(r, start)
	if !bytes.HasPrefix(start, []byte(magic)) {
		return header{}, notNpy(start[:n])
	}
	if err != nil {
		return header{}, errCutShort
	}
	version := start[len(magic)]
	if version < 1 || version > 3 {
		return header{}, fmt.Errorf("it has version %d of the .npy format, and only 1 to 3 are known", version)
	}
	var length [4]byte
	lengthBytes := min(2*int(version), len(length))
	if _, err := io.ReadFull(r, length[:lengthBytes]); err != nil {
		return header{}, errCutShort
	}
	size := binary.LittleEndian.Uint32(length[:])
	if size > maxHeaderBytes {
		return header{}, fmt.Errorf("its header claims to be %d bytes long", size)
	}
	text := make([]byte, size)
	if _, err := io.ReadFull(r, text); err != nil {
		return header{}, errCutShort
	}
	h, err := parseHeader(string(text))
	h.size = int64(len(start) + lengthBytes + len(text))
	return h, err
}

func notNpy(start []byte) error {
	switch {
	case len(start) == 0:
		return errors.New("it is empty")
	case bytes.HasPrefix(start, []byte("PK")):
		return errors.New("it is an .npz archive; save each array with numpy.save")
	case bytes.HasPrefix(start, []byte("version ")):
		return errors.New("it is a Git LFS pointer; run git lfs pull")
	}
	return errors.New("it is not a .npy file; write it with numpy.save")
}

// The header is a Python dictionary.
var (
	descrEntry   = lazy.Regexp(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)(\w)(\d*)[^'"]*['"]|\[)`)
	fortranEntry = lazy.Regexp(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeEntry   = lazy.Regexp(`['"]shape['"]\s*:\s*\(([^)]*)\)`)
	// Python 2 wrote an L after long integers.
	tuplePunctuation = strings.NewReplacer(",", " ", "L", "")
)

func parseHeader(text string) (header, error) {
	descr, fortran, shape := descrEntry().FindStringSubmatch(text), fortranEntry().FindStringSubmatch(text), shapeEntry().FindStringSubmatch(text)
	if descr == nil || fortran == nil || shape == nil {
		return header{}, fmt.Errorf("its header lacks descr, fortran_order or shape: %.100q", strings.TrimSpace(text))
	}
	if !strings.HasSuffix(strings.TrimRight(text, " \n"), "}") || !strings.HasSuffix(text, "\n") {
		return header{}, errors.New("its header is damaged, as by a transfer in text mode")
	}
	h := header{bigEndian: descr[1] == ">", fortran: fortran[1] == "True"}
	var err error
	if strings.Contains(text, e5m2Record) {
		descr[2], descr[3] = "f", "1"
	}
	if h.elem, err = parseType(descr[2], descr[3]); err != nil {
		return header{}, err
	}
	h.shape, err = array.ParseShape(strings.Fields(tuplePunctuation.Replace(shape[1])))
	return h, err
}

func parseType(kind, size string) (array.Type, error) {
	t := array.Type{Class: cmp.Or(bytewise[kind+size], classes[kind])}
	t.Size, _ = strconv.Atoi(size)
	switch {
	case slices.Contains(array.Types, t):
		return t, nil
	case kind == "":
		return t, errors.New("it holds a structured array; save each field as an array of its own")
	case otherKinds[kind] != "":
		return t, fmt.Errorf("it holds %s (dtype %s%s), not numbers", otherKinds[kind], kind, size)
	}
	return t, fmt.Errorf("its dtype is %s%s, which no kernel has; convert it with astype", kind, size)
}

// encodeHeader gives version 1, which every reader knows.
func encodeHeader(t array.Type, shape array.Shape) ([]byte, error) {
	descr := "<"
	if t.Size == 1 {
		descr = "|"
	}
	for kind, class := range classes {
		if class == t.Class {
			descr += kind + strconv.Itoa(t.Size)
		}
	}
	descr = cmp.Or(map[array.Class]string{array.E4M3: "'|V1'", array.E5M2: e5m2Record}[t.Class], "'"+descr+"'")
	text := fmt.Sprintf("{'descr': %s, 'fortran_order': False, 'shape': %v, }", descr, shape)
	start := []byte(magic + "\x01\x00")
	text += strings.Repeat(" ", dataAlignment-1-(len(start)+2+len(text))%dataAlignment) + "\n"
	if len(text) != int(uint16(len(text))) {
		return nil, fmt.Errorf("%d axes are too many", len(shape))
	}
	return append(binary.LittleEndian.AppendUint16(start, uint16(len(text))), text...), nil
}
