package scaffold

import (
	"errors"
	"io/fs"

	"golang.org/x/mod/modfile"
)

// libraryFolder holds the copy of our module that a new module builds against.
const libraryFolder = "third_party/hiploader"

// Module returns a Go module that serves a provider named after dir. library is
// the source of our own module.
func Module(dir string, library fs.FS) (*Plugin, error) {
	p, err := fromTemplates(dir, "go")
	if err != nil {
		return nil, err
	}
	err = fs.WalkDir(library, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			p.files[libraryFolder+"/"+path], err = fs.ReadFile(library, path)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	p.files["go.sum"] = p.files[libraryFolder+"/go.sum"]
	p.files["go.mod"], err = goMod("loader-plugin-"+p.Name, p.files[libraryFolder+"/go.mod"])
	return p, err
}

// goMod requires all that the library does, so that the module builds without `go mod tidy`.
func goMod(module string, libraryGoMod []byte) ([]byte, error) {
	library, err := modfile.Parse("go.mod", libraryGoMod, nil)
	if err != nil {
		return nil, err
	}
	requires := []*modfile.Require{{Mod: library.Module.Mod}}
	requires[0].Mod.Version = "v0.0.0"
	for _, require := range library.Require {
		requires = append(requires, &modfile.Require{Mod: require.Mod, Indirect: true})
	}

	var file modfile.File
	err = errors.Join(
		file.AddModuleStmt(module),
		file.AddGoStmt(library.Go.Version),
		file.AddReplace(library.Module.Mod.Path, "", "./"+libraryFolder, ""),
	)
	if err != nil {
		return nil, err
	}
	file.SetRequireSeparateIndirect(requires)
	file.Cleanup()
	return file.Format()
}
