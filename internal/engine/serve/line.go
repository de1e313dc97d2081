package serve

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// maxLineBytes leaves room for any source that is written or generated. Arrays do not travel as text.
const maxLineBytes = 16 << 20

// readLine returns the next line. Of one that is too long it keeps only the start, which is still longer than the limit.
func readLine(in *bufio.Reader) (line []byte, err error) {
	for {
		part, err := in.ReadSlice('\n')
		if len(line) <= maxLineBytes {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.TrimPrefix(line, []byte("\uFEFF")), err
		}
	}
}

// parseLine returns a line's id and its other keys. If the line is bad, it still returns an id that came before the mistake.
func parseLine(line []byte) (id json.RawMessage, keys map[string]any, err error) {
	keys = map[string]any{}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.UseNumber()
	err = eachMember(decoder, func(name string) error {
		if _, given := keys[name]; given || name == "id" && id != nil {
			return fmt.Errorf("%.40q is given twice", name)
		}
		if name == "id" {
			return decoder.Decode(&id)
		}
		var value any
		err := decoder.Decode(&value)
		if value != nil {
			keys[name] = asTOML(value)
		}
		return err
	})
	switch {
	case len(line) > maxLineBytes:
		err = fmt.Errorf("the line is longer than %d MiB; put large sources and arrays in files", maxLineBytes>>20)
	case errors.Is(err, io.EOF):
		err = fmt.Errorf("the line is not one JSON object: %w", io.ErrUnexpectedEOF)
	case err != nil:
		err = fmt.Errorf("the line is not one JSON object: %w", err)
	case id == nil:
		err = errors.New(`the line has no "id"`)
	}
	return id, keys, err
}

// eachMember reads a document that is one object. decodeValue must read the value of each name.
func eachMember(decoder *json.Decoder, decodeValue func(name string) error) error {
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return errors.New("it does not start with {")
	}
	for decoder.More() {
		name, err := decoder.Token()
		if err == nil {
			err = decodeValue(fmt.Sprint(name))
		}
		if err != nil {
			return err
		}
	}
	if _, err := decoder.Token(); err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("more follows its closing }")
	}
	return nil
}

// asTOML gives a JSON value the types that a plugin.toml's values have. A number that fits neither of those stays text.
func asTOML(value any) any {
	switch v := value.(type) {
	case nil:
		return "null"
	case json.Number:
		if n, err := strconv.ParseInt(string(v), 10, 64); err == nil {
			return n
		}
		if x, err := v.Float64(); err == nil && strings.ContainsAny(string(v), ".eE") {
			return x
		}
		return string(v)
	case []any:
		for i := range v {
			v[i] = asTOML(v[i])
		}
	case map[string]any:
		for name := range v {
			v[name] = asTOML(v[name])
		}
	}
	return value
}
