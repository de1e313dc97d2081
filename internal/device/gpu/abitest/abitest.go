// Package abitest has a C++ compiler compare Go's declarations with the vendors' headers.
package abitest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/internal/sys/toolkit"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

// Claims are compiled when the test ends, and fail it unless they all hold.
type Claims struct {
	t       *testing.T
	source  strings.Builder
	options []string
}

// New starts an empty list of claims.
func New(t *testing.T) *Claims {
	c := &Claims{t: t, options: []string{"-std=c++17", "-fsyntax-only", "-w", "-xc++", "-"}}
	c.Declare("#include <cstddef>")
	t.Cleanup(func() {
		if t.Skipped() || t.Failed() {
			return
		}
		compile := exec.Command("c++", c.options...)
		compile.Stdin = strings.NewReader(c.source.String())
		log, err := compile.CombinedOutput()
		require.NoError(t, err, "%s", log)
	})
	return c
}

// WithCUDA includes the header of CUDA's driver API.
func (c *Claims) WithCUDA() *Claims {
	cuda, err := toolkit.CUDA()
	toolkittest.Need(c.t, err)
	return c.include("cuda.h", findHeader(c.t, "cuda.h", cuda.Includes(), "install the CUDA toolkit's headers"))
}

const hipHeader = "hip/hip_runtime_api.h"

// HIPHeaders finds the folder of HIP's headers: HIP_HEADERS, or ROCm's own.
func HIPHeaders(t *testing.T) string {
	folders := []string{os.Getenv("HIP_HEADERS")}
	if rocm, err := toolkit.ROCm(); err == nil {
		folders = append(folders, rocm.Includes()...)
	}
	return findHeader(t, hipHeader, folders, "set HIP_HEADERS to a folder that internal/device/amd/testdata/fetch-headers has filled")
}

// WithHIP includes HIP's header.
func (c *Claims) WithHIP() *Claims {
	c.Declare("#define __HIP_PLATFORM_AMD__\n#define __HIP_DISABLE_CPP_FUNCTIONS__")
	return c.include(hipHeader, HIPHeaders(c.t))
}

func findHeader(t *testing.T, header string, folders []string, remedy string) string {
	for _, folder := range folders {
		if _, err := os.Stat(filepath.Join(folder, header)); err == nil {
			return folder
		}
	}
	toolkittest.Need(t, errors.New(header+" was not found: "+remedy))
	return ""
}

func (c *Claims) include(header, folder string) *Claims {
	c.options = append(c.options, "-I"+folder)
	c.Declare("#include <" + header + ">")
	return c
}

// Declare adds a line of C++.
func (c *Claims) Declare(line string) { c.source.WriteString(line + "\n") }

// Hold claims that a C++ condition is true.
func (c *Claims) Hold(format string, args ...any) {
	condition := fmt.Sprintf(format, args...)
	c.Declare(fmt.Sprintf("static_assert(%s, %q);", condition, condition))
}

// Equal claims that C constants have the given values.
func (c *Claims) Equal(values map[string]int) {
	for name, value := range values {
		c.Hold("%s == %d", name, value)
	}
}

// SameLayout claims that a Go struct is a C struct. members maps each named Go
// field to a C member or, for a field that covers several, to "first..last".
func (c *Claims) SameLayout(goStruct any, cStruct string, members map[string]string) {
	t := reflect.TypeOf(goStruct)
	c.Hold("sizeof(%s) == %d", cStruct, t.Size())
	for field := range t.Fields() {
		if field.Name == "_" {
			continue
		}
		require.Contains(c.t, members, field.Name, "the test does not know this field of %v", t)
		first, last, several := strings.Cut(members[field.Name], "..")
		if !several {
			last = first
		}
		c.Hold("offsetof(%s, %s) == %d", cStruct, first, field.Offset)
		c.Hold("offsetof(%[1]s, %[2]s) + sizeof(%[1]s::%[2]s) == %[3]d", cStruct, last, field.Offset+field.Type.Size())
	}
}
