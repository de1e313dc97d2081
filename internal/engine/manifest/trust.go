package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// A manifest comes with the code that it tests, and is found by searching. So
// it is trusted no more than that code: only the command line loosens anything.

var (
	sandboxFlags = []string{"allow-read", "allow-write", "allow-net", "no-sandbox"}
	runFlags     = []string{"require-sandbox", "device", "jobs", "shard", "filter", "fail-fast", "json", "jsonl", "junit", "report", "log-level"}
)

// commandLineOnly explains why a flag is not a key, if it is such a flag.
func commandLineOnly(name string) error {
	switch {
	case slices.Contains(sandboxFlags, name):
		return fmt.Errorf("a plugin cannot loosen its own sandbox; remove this key, and pass --%s to loader run instead", name)
	case slices.Contains(runFlags, name):
		return fmt.Errorf("%s applies to a whole run; remove this key, and pass --%s to loader run instead", name, name)
	}
	return nil
}

// These decide what a plugin's process loads or may read, before the checked code runs.
var guardedVariable = lazy.Regexp(`^(?:LD_\w+|LOADER_\w+|HIPLOADER_\w+|PLUGIN_\w+|GODEBUG|PATH|HOME|TMPDIR|CUDA_PATH|CUDA_HOME|ROCM_PATH)$`)

func harmlessEnv(value any) ([]string, error) {
	settings, err := assignments(value)
	for _, setting := range settings {
		name, _, hasValue := strings.Cut(setting, "=")
		if !hasValue || guardedVariable().MatchString(name) {
			return nil, fmt.Errorf("a plugin sets only NAME=VALUE of its own; pass --env %s to loader run instead", setting)
		}
	}
	return settings, err
}

// checkOutput keeps what the host writes for a plugin inside that plugin's folder. A check of no plugin has none.
func checkOutput(dir, path string) error {
	inside, err := filepath.Rel(resolved(dir), resolved(path))
	if dir != "" && (err != nil || !filepath.IsLocal(inside)) {
		return fmt.Errorf("a plugin saves only within its own folder, and %s is outside it", path)
	}
	return nil
}

// resolved is path without links, as far as it exists.
func resolved(path string) string {
	if !filepath.IsAbs(path) {
		workDir, _ := os.Getwd()
		path = workDir + "/" + path
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	folder, name := filepath.Split(strings.TrimRight(path, "/"))
	return filepath.Join(resolved(folder), name)
}
