package capi

import (
	"io/fs"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/internal/compile/headers"
)

var forward = regexp.MustCompile(`(?m)^HIPLOADER_(?:FORWARD(?:_RTC|_AS|_PLACED)?\((?:int, )?(\w+),\s*\(([^;]*?)\),\s+\([\w, ]*\)\)|ADD_NODE\((\w+))`)

func TestHeadersAndEntryPointsAgree(t *testing.T) {
	text := ""
	for _, name := range []string{"refusals.c", "calls.c"} {
		shim, err := os.ReadFile("../../compile/vendorcc/shim/" + name)
		require.NoError(t, err)
		text += string(shim)
	}
	require.NoError(t, fs.WalkDir(headers.FS, ".", func(name string, _ fs.DirEntry, err error) error {
		header, _ := fs.ReadFile(headers.FS, name) // fails only for a folder
		text += string(header)
		return err
	}))

	declared := map[string]int{}
	for _, match := range forward.FindAllStringSubmatch(text, -1) {
		switch name, params := match[1], match[2]; {
		case name == "":
			declared[match[3]] = 5
		case params == "void":
			declared[name] = 0
		default:
			declared[name] = strings.Count(params, ",") + 1
		}
	}
	implemented := map[string]int{}
	for name, entry := range (&hipRuntime{}).entryPoints() {
		implemented[name] = reflect.TypeOf(entry).NumIn()
	}
	assert.Equal(t, declared, implemented, "the number of each one's parameters")
}
