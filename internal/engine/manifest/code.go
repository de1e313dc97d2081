package manifest

import (
	"cmp"
	"errors"

	"github.com/hiploader/hiploader/internal/compile"
)

// defaultFilename suits both languages, since HIP source includes its own header.
const defaultFilename = "code.cu"

// useCode makes the text of the key code the check's one file, unless a later source or library has replaced it.
func (d *draft) useCode() error {
	at := d.places["source"]
	if at.key != "code" {
		if named, given := d.places["filename"]; given && named.table == at.table {
			return named.errorf("filename names the text of code, and this check has none")
		}
		return nil
	}
	d.files = []string{cmp.Or(d.filename, defaultFilename)}
	source, err := compile.DecodeSource("code", d.code)
	if err != nil {
		return at.errorf("%w", err)
	}
	// An empty text would stand for the file of that name.
	d.launch.Text, d.call.Text = source+"\n", source+"\n"
	return nil
}

func sourceName(value any) (string, error) {
	if name, _ := text(value); compile.IsSource(name) {
		return name, nil
	}
	return "", errors.New("expected a name that ends in .cu, .hip, .c, .cc, .cpp or .cxx")
}
