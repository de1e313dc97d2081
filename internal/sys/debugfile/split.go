package debugfile

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"path/filepath"
)

// Split returns the rest of a unit of which -gsplit-dwarf has left a skeleton in the file at path, or nil.
// It looks where the compiler wrote that, and beside the file. Only names and types in it can be relied on.
func Split(path string, file *elf.File, skeleton *dwarf.Entry) *dwarf.Data {
	name, _ := skeleton.Val(dwarf.AttrDwoName).(string)
	folder, _ := skeleton.Val(dwarf.AttrCompDir).(string)
	for _, candidate := range []string{filepath.Join(folder, name), name, filepath.Join(filepath.Dir(path), filepath.Base(name))} {
		if split := readSplit(candidate, file, skeleton); split != nil {
			return split
		}
	}
	return nil
}

func readSplit(path string, file *elf.File, skeleton *dwarf.Entry) *dwarf.Data {
	// Each unit's header ends with the ID that they share. A split unit's tables start after their own headers.
	const idSize, unitHeader, offsetsHeader, rangesHeader = 8, 20, 8, 12
	opened := openRegular(path)
	defer opened.Close()
	object, err := elf.NewFile(opened)
	if err != nil {
		return nil
	}
	info, id := sectionData(object, ".debug_info.dwo", 0), sectionData(file, ".debug_info", int(skeleton.Offset)-idSize)
	if len(info) < unitHeader || !bytes.HasPrefix(id, info[unitHeader-idSize:unitHeader]) {
		return nil
	}
	split, err := dwarf.New(sectionData(object, ".debug_abbrev.dwo", 0), nil, nil, info, nil, nil, nil, sectionData(object, ".debug_str.dwo", 0))
	if err != nil {
		return nil
	}
	// AddSection has no error.
	_ = split.AddSection(".debug_str_offsets", sectionData(object, ".debug_str_offsets.dwo", offsetsHeader))
	_ = split.AddSection(".debug_rnglists", sectionData(object, ".debug_rnglists.dwo", rangesHeader))
	_ = split.AddSection(".debug_addr", sectionData(file, ".debug_addr", 0))
	return split
}
