// Package sandbox confines a plugin with Landlock and seccomp, and takes its
// capabilities away. The host turns a Policy into Rules, and the reaper starts
// the plugin under them.
package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Policy is what the user allows a process beyond the defaults. The zero value confines fully.
type Policy struct {
	Read    []string // further files and folders that may be read
	Folders []string // folders of the code under test, which may be read as the working folder is
	Write   []string // further files and folders that may be changed; they must exist
	Net     bool     // allow the network, Unix sockets included
	Env     []string // further variables: NAME passes the host's, NAME=VALUE sets one
	Off     bool     // no confinement
	Require bool     // refuse to start where the kernel lacks a protection
}

// Rules is a Policy with the defaults added and paths made absolute, ready for Confine.
type Rules struct {
	Read    []string
	Write   []string
	Scratch string
	Net     bool
	Require bool
}

// Rules adds what every plugin needs to the policy. It returns nil if the
// policy is Off.
func (p Policy) Rules(executable, workDir, scratch string) (*Rules, error) {
	if p.Off && p.Require {
		return nil, errors.New("the sandbox cannot be both off and required")
	}
	if p.Off {
		return nil, nil
	}
	for _, path := range p.Write {
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("cannot allow writing (for a new file, name its folder): %w", err)
		}
	}
	read, err := absolute(slices.Concat(systemPaths(), toolPaths(), p.Read, p.Folders, []string{executable, workDir}))
	if err != nil {
		return nil, err
	}
	write, err := absolute(slices.Concat(p.Write, []string{scratch}))
	if err != nil {
		return nil, err
	}
	return &Rules{Read: read, Write: write, Scratch: scratch, Net: p.Net, Require: p.Require}, nil
}

// absolute also drops repeats and empty names.
func absolute(paths []string) ([]string, error) {
	var all []string
	for _, path := range paths {
		if path == "" {
			continue
		}
		path, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		all = append(all, path)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}
