// Package prebuilt writes and finds code objects that are compiled ahead of time,
// to be embedded beside their source. Each is named after all that it was made
// from, so that one which is out of date is never found.
package prebuilt

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/compile/headers"
)

const extension = ".co"

// prefix covers our headers too: they say how the CPU device calls a kernel.
func prefix(p driver.Program) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %#v", headers.Version(), p))
	return fmt.Sprintf("%x-", sum[:8])
}

// Find returns the code object in objects, which may be nil, that was compiled
// from p and runs on target.
func Find(objects fs.FS, p driver.Program, target driver.Target) (image []byte, ok bool) {
	if objects == nil {
		return nil, false
	}
	wanted := prefix(p) + string(target.Backend)
	// What cannot be read is passed over, as the source is there to fall back on.
	_ = fs.WalkDir(objects, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !strings.HasPrefix(entry.Name(), wanted) {
			return nil
		}
		if data, err := fs.ReadFile(objects, path); err == nil && runsOn(data, target) {
			image = data
			return fs.SkipAll
		}
		return nil
	})
	return image, image != nil
}

func runsOn(image []byte, target driver.Target) bool {
	file, err := codeobject.Read(image)
	if err == nil {
		_, err = file.For(target)
	}
	return err == nil
}

// Write replaces the objects that it wrote to dir before with p's for targets.
// It returns the targets that this machine has no compiler for. A compiler that fails keeps no other's object from being written.
func Write(ctx context.Context, dir string, p driver.Program, targets []driver.Target) (skipped []driver.Target, err error) {
	toolchain := compile.Toolchain{CacheDir: compile.DefaultCacheDir(), Checked: true} // such code runs in either mode
	images := map[string][]byte{}
	var failed error
	for _, target := range targets {
		code, err := toolchain.Program(ctx, target, p)
		if _, unavailable := errors.AsType[*driver.UnavailableError](err); unavailable {
			skipped = append(skipped, target)
			continue
		}
		if err != nil {
			failed = errors.Join(failed, fmt.Errorf("compiling for %s: %w", target.Arch, err))
			continue
		}
		// go:embed refuses names with the colon of "gfx942:xnack-".
		arch := strings.ReplaceAll(target.Arch, ":", "_")
		images[fmt.Sprintf("%s%s-%s-%d%s", prefix(p), target.Backend, arch, target.WarpSize, extension)] = code.Image
	}

	old, err := fs.Glob(os.DirFS(dir), strings.Repeat("[0-9a-f]", 16)+"-*"+extension)
	for _, name := range old {
		err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
	}
	for name, image := range images {
		err = errors.Join(err, renameio.WriteFile(filepath.Join(dir, name), image, 0o644))
	}
	return skipped, errors.Join(failed, err)
}
