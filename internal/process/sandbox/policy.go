// Package sandbox confines a plugin with Landlock and seccomp, and takes its
// capabilities away. The host turns a Policy into Rules, and the reaper starts
// the plugin under them.
//
// Landlock can only allow a folder whole, and it lets a program run only if that
// may be read. So it is given the code's folders whole, and every open for
// reading is made by a broker in the reaper, which leaves out the hidden files.
// Where no program there need run, Landlock is given only what is readable whole,
// and the broker leaves the opens of that to the kernel.
package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// Policy is what the user allows a process beyond the defaults. The zero value confines fully.
type Policy struct {
	Read    []string // further files and folders that may be read, whole
	Folders []string // folders of the code under test; like the working folder, readable but for hidden files
	Deny    []string // files that may not be read by any name, whatever else allows it
	Write   []string // further files and folders that may be changed; they must exist
	Net     bool     // allow the network, Unix sockets included
	Env     []string // further variables: NAME passes the host's, NAME=VALUE sets one
	Trace   bool     // allow ptrace even with no broker, if Landlock keeps it to the process's own tree
	// NoPrograms says that no program in Folders or the working folder need run, which makes opens quicker.
	NoPrograms bool
	Off        bool // no confinement
	Require    bool // refuse to start where the kernel lacks a protection
}

// Rules is a Policy with the defaults added and links resolved, ready for Confine.
type Rules struct {
	Program string // as it was named: /proc/self/exe works even if the file has been replaced
	System  []string
	Read    []string
	Folders []string
	Broad   []string // folders such as a home, of which only the code files at the top are readable
	Deny    []string
	DenyIDs []fileID
	Direct  []string // if set, Landlock allows no other folder, so opens in these are left to the kernel
	Write   []string
	Scratch string
	Net     bool
	Trace   bool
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
	scratch = resolve(scratch)
	r := &Rules{
		Program: executable, System: systemPaths(), Read: resolveAll(p.Read, []string{executable}), Deny: resolveAll(p.Deny),
		Write: append(resolveAll(p.Write), scratch), Scratch: scratch, Net: p.Net, Trace: p.Trace, Require: p.Require,
	}
	for _, folder := range slices.Concat(resolveAll(p.Folders, []string{workDir}), toolPaths()) {
		if isBroad(folder) {
			r.Broad = append(r.Broad, folder)
		} else {
			r.Folders = append(r.Folders, folder)
		}
	}
	linked := false
	for _, path := range r.Deny {
		if info := (unix.Stat_t{}); unix.Stat(path, &info) == nil {
			r.DenyIDs, linked = append(r.DenyIDs, idOf(&info)), linked || info.Nlink > 1
		}
	}
	if p.NoPrograms && executable != "" && !linked && len(p.Write) == 0 && len(installations(compilers())) == 0 {
		r.Direct = r.wholeFolders()
	}
	return r, nil
}

// wholeFolders lists what is readable outside Folders and /proc, or nothing if part of that is closed.
func (r *Rules) wholeFolders() []string {
	roots := slices.DeleteFunc(slices.Concat(r.System, r.Read), func(root string) bool { return root == "/proc" })
	if slices.ContainsFunc(roots, func(root string) bool { return !r.canReadAll(root) || root == "/" || within(root, []string{"/proc"}) }) {
		return nil
	}
	return append(roots, r.Scratch)
}

// resolveAll also drops repeats, and names that lead to no file.
func resolveAll(lists ...[]string) (all []string) {
	for _, path := range slices.Concat(lists...) {
		if path = resolve(path); filepath.IsAbs(path) && !slices.Contains(all, path) {
			all = append(all, path)
		}
	}
	return all
}
