package codeobject

import (
	"fmt"
	"strings"
)

// Spell is the type as its source has it, or else what is known of it.
func (t Type) Spell() string {
	switch {
	case t.Spelling != "":
		return t.Spelling
	case t.Kind == Pointer:
		return "a pointer"
	}
	return fmt.Sprintf("a value of %d bytes", t.Size)
}

// SpellParams lists the parameters' types for a message.
func SpellParams(params []Param) string {
	spellings := make([]string, len(params))
	for i, p := range params {
		spellings[i] = p.Spell()
	}
	return strings.Join(spellings, ", ")
}

// PackedSize is the number of bytes that arguments for the parameters take, without tail padding.
func PackedSize(params []Param) (bytes int) {
	for _, p := range params {
		bytes = max(bytes, p.Offset+p.Size)
	}
	return bytes
}
