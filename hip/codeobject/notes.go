package codeobject

import (
	"bytes"
	"debug/elf"
	"encoding/json"
	"fmt"
	"slices"
)

// Notes are facts that the compiler knew about a program but did not record in its output. [Annotate] adds
// them.
type Notes struct {
	// Names maps name expressions to lowered names.
	Names map[string]string `json:"names,omitempty"`
	// Signatures maps kernels' lowered names to names that [ArgumentSignature] reads.
	Signatures map[string]string `json:"signatures,omitempty"`
	// Checked is an [Object]'s Checked. Notes that have it stay in the Image, since the driver needs them.
	Checked []byte `json:"checked,omitempty"`
}

// An ELF image is followed by its notes: notesMagic, a 32-bit length and JSON.
// A mark in the padding of e_ident says that they are there, since a caller with only a pointer
// cannot safely read past the image. PTX holds them in a comment.
const (
	notesMagic      = "hiploader notes 1\n"
	notesHeaderSize = uint64(len(notesMagic) + 4)
	notesMark       = "HLN"
	notesMarkOffset = elf.EI_NIDENT - len(notesMark)
	notesComment    = "// hiploader notes 1 "
)

// Annotate adds notes to an ELF or PTX image that has none. Other loaders
// ignore them, and [Read] gives back the image without them.
func Annotate(image []byte, notes Notes) (annotated []byte, err error) {
	defer reportInvalid(&err)
	if len(notes.Names)+len(notes.Signatures)+len(notes.Checked) == 0 {
		return image, nil
	}
	text, err := json.Marshal(notes)
	if err != nil {
		return nil, err
	}
	if !hasMagic(image, elf.ELFMAG) {
		return slices.Concat([]byte(notesComment), text, []byte("\n"), image), nil
	}
	f, err := parseELF(image)
	if err != nil {
		return nil, err
	}
	header := le.AppendUint32([]byte(notesMagic), uint32(len(text)))
	annotated = slices.Concat(image[:f.size], header, text)
	copy(annotated[notesMarkOffset:], notesMark)
	return annotated, nil
}

func hasNotes(elfHeader []byte) bool { return hasMagic(elfHeader[notesMarkOffset:], notesMark) }

// splitNotes separates an ELF image of the given size from its notes.
func splitNotes(data []byte, size uint64) (image []byte, notes Notes, err error) {
	if !hasNotes(data) {
		return data, notes, nil
	}
	if !hasMagic(data[size:], notesMagic) {
		return nil, notes, errTruncated
	}
	length := le.Uint32(data[size:][len(notesMagic):])
	notes, err = parseNotes(span(data, size+notesHeaderSize, uint64(length)))
	if len(notes.Checked) > 0 {
		return data, notes, err
	}
	image = bytes.Clone(data[:size])
	clear(image[notesMarkOffset:elf.EI_NIDENT])
	return image, notes, err
}

func parseNotes(text []byte) (notes Notes, err error) {
	if err := json.Unmarshal(text, &notes); err != nil {
		return notes, fmt.Errorf("its notes are corrupt: %w", err)
	}
	return notes, nil
}
