package progress

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/hiploader/hiploader/hip/driver"
)

// Note announces a note, once, and if there is room.
func (w *Writer) Note(note driver.Note) {
	line, _ := json.Marshal(note) // it holds only text and numbers
	line = append(line, '\n')
	w.mu.Lock()
	defer w.mu.Unlock()
	if earlier, _, _ := bytes.Cut(w.notes, []byte{0}); !bytes.Contains(earlier, line) && len(earlier)+len(line) < len(w.notes) {
		copy(w.notes[len(earlier):], append(line, 0))
	}
}

// Notes returns the notes that were announced. The plugin could have written anything.
func (r *Reader) Notes() (notes []driver.Note) {
	if byte(r.word(int64(notesAt))) == 0 {
		return nil
	}
	text := make([]byte, notesBytes)
	_, _ = r.File.ReadAt(text, int64(notesAt)) // on failure it stays zero, which means none
	text, _, _ = bytes.Cut(text, []byte{0})
	for line := range bytes.Lines(text) {
		var note driver.Note
		if json.Unmarshal(line, &note) == nil && slices.Contains(driver.NoteKinds, note.Kind) {
			notes = append(notes, note)
		}
	}
	return notes
}
