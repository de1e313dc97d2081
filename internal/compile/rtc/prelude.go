package rtc

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"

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

// writePrelude puts a dialect's own headers in the scratch folder.
func writePrelude(scratch run.Scratch, d *dialect) (err error) {
	if _, err := os.Stat(scratch.Path(preludeFolder)); err == nil { // for an earlier job
		return nil
	}
	for _, folder := range []string{"include/common", "include/" + d.prefix} {
		files, _ := fs.Sub(include, folder) // the name is well formed
		err = errors.Join(err, os.CopyFS(scratch.Path(preludeFolder), files))
	}
	if d == nvrtc {
		err = errors.Join(err, os.CopyFS(scratch.Path(preludeFolder), headers.NVIDIA))
	}
	for _, name := range slices.Concat(builtIn, d.builtIn, d.sharedHeaders) {
		var text []byte
		var readErr error
		if slices.Contains(d.sharedHeaders, name) {
			text, readErr = fs.ReadFile(headers.FS, name)
		}
		_, writeErr := scratch.Write(path.Join(preludeFolder, name), string(text))
		err = errors.Join(err, readErr, writeErr)
	}
	return err
}
