package compile

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hiploader/hiploader/hip/driver"
)

const maxSourceBytes = 64 << 20

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ReadSource returns a text file with LF line ends, decoded as its byte order mark says.
func ReadSource(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, maxSourceBytes+1))
	if err != nil {
		return "", err
	}
	if len(raw) > maxSourceBytes {
		return "", fmt.Errorf("%s is larger than the %d MiB that a source file may be", path, maxSourceBytes>>20)
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(raw))
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	if strings.ContainsRune(text, 0) {
		return "", fmt.Errorf("%s is not text: it holds a NUL byte", path)
	}
	return lineEnds.Replace(text), nil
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
	return slices.Contains([]string{".c", ".cc", ".cpp", ".cxx", ".hip", ".cu"}, strings.ToLower(filepath.Ext(path)))
}
