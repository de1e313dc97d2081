package compile

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

const maxSourceBytes = 64 << 20

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ReadSource returns a text file with LF line ends, decoded as its byte order mark says.
func ReadSource(path string) (string, error) {
	file, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, maxSourceBytes+1))
	if err != nil {
		return "", err
	}
	return DecodeSource(path, string(raw))
}

// DecodeSource is ReadSource of a file that holds raw.
func DecodeSource(path, raw string) (string, error) {
	if len(raw) > maxSourceBytes {
		return "", fmt.Errorf("%s is larger than the %d MiB that a source file may be", path, maxSourceBytes>>20)
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	if strings.ContainsRune(text, 0) {
		return "", fmt.Errorf("%s is not text: it holds a NUL byte", path)
	}
	return lineEnds.Replace(text), nil
}

// openRegular refuses a pipe or a device, whose reader might wait for ever.
func openRegular(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil, fmt.Errorf("%s is a pipe or a device, not a regular file", path)
	}
	return os.Open(path)
}

// loggedFile matches the path that begins a compiler's message.
var loggedFile = lazy.Regexp(`(?m)^(.+?)(?::\d+[:,]|\(\d+\):)|in '(.+)', but encoding`)

// explainUTF16 replaces the gibberish that a compiler prints for a header in UTF-16.
// A source in UTF-16 is no cause: ReadSource has decoded it.
func explainUTF16(failure *driver.CompileError, j job) {
	sources, _ := j.named()
	for _, match := range loggedFile().FindAllStringSubmatch(failure.Log, -1) {
		path, start := match[1]+match[2], make([]byte, 2)
		if slices.Contains(sources, path) {
			continue
		}
		file, err := openRegular(path)
		if err != nil {
			continue
		}
		_, err = io.ReadFull(file, start)
		file.Close()
		// Without a byte order mark, one half of the first character is zero.
		if err == nil && (string(start) == "\xff\xfe" || string(start) == "\xfe\xff" || (start[0] == 0) != (start[1] == 0)) {
			*failure = driver.CompileError{Message: path + " is saved as UTF-16, which the compiler cannot read: save it as UTF-8"}
			return
		}
	}
}

// ReadSources is ReadSource of each path.
func ReadSources(paths []string) ([]driver.SourceFile, error) {
	var files []driver.SourceFile
	for _, path := range paths {
		text, err := ReadSource(path)
		if err != nil {
			return nil, err
		}
		files = append(files, driver.SourceFile{Path: path, Text: text})
	}
	return files, nil
}

// IsSource reports whether a file's name is that of C, C++, HIP or CUDA source.
func IsSource(path string) bool {
	return slices.Contains([]string{".c", ".cc", ".cpp", ".cxx", ".hip", ".cu"}, run.Extension(path))
}
