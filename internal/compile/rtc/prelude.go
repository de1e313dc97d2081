package rtc

import (
	"embed"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/internal/compile/headers"
	"github.com/hiploader/hiploader/internal/compile/run"
)

const (
	preludeHeader = "hiploader/prelude.h"
	probesHeader  = "hiploader/probes.h"
)

// include has a folder of headers for each dialect, and one for both.
//
//go:embed include
var include embed.FS

// builtIn are headers whose contents the prelude has. Neither compiler comes
// with a standard library, and hiprtc cannot compile the system's.
var builtIn = []string{
	"hip/hip_runtime.h", "hip/hip_runtime_api.h", "hip/hip_common.h", "hip/hip_vector_types.h", "hip/device_functions.h", "hip/math_functions.h",
	"cuda_runtime.h", "device_launch_parameters.h",
	"assert.h", "cassert", "float.h", "cfloat", "limits.h", "climits", "math.h", "stddef.h", "cstddef",
	"stdint.h", "cstdint", "stdio.h", "cstdio", "stdlib.h", "cstdlib", "string.h", "cstring",
}

// preludeFiles maps the names of a dialect's headers to their text.
func preludeFiles(d *dialect) map[string]string {
	files := map[string]string{}
	for _, name := range slices.Concat(builtIn, d.builtIn) {
		files[name] = ""
	}
	for _, name := range d.borrowed {
		files[name] = mustRead(headers.FS, name)
	}
	for _, folder := range []string{"include/common", "include/" + d.prefix} {
		_ = fs.WalkDir(include, folder, func(name string, entry fs.DirEntry, _ error) error {
			if !entry.IsDir() {
				files[strings.TrimPrefix(name, folder+"/")] = mustRead(include, name)
			}
			return nil
		})
	}
	return files
}

func mustRead(embedded fs.FS, name string) string {
	text, err := fs.ReadFile(embedded, name)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func writePrelude(scratch run.Scratch, d *dialect) error {
	for name, text := range preludeFiles(d) {
		if _, err := scratch.Write(path.Join(preludeFolder, name), text); err != nil {
			return err
		}
	}
	return nil
}
