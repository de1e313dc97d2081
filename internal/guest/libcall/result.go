package libcall

import (
	"debug/dwarf"
	"debug/elf"
	"slices"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/internal/sys/debugfile"
)

// resultType is the type that a function is declared to return.
type resultType struct {
	kind resultKind
	bits int    // of an integer
	name string // as a message says it
}

type resultKind int

const (
	unknownResult resultKind = iota // there is no debug information on it
	signedResult
	unsignedResult
	boolResult
	otherResult  // void, a pointer or a floating-point number
	structResult // which may need room that the caller provides
)

// read returns the result that a register holds, as [Result.Value] has it.
func (t resultType) read(register uint64) *string {
	unused := 64 - t.bits
	switch t.kind {
	case signedResult:
		return new(strconv.FormatInt(int64(register)<<unused>>unused, 10))
	case unsignedResult:
		return new(strconv.FormatUint(register<<unused>>unused, 10))
	case boolResult:
		return new(strconv.FormatBool(uint8(register) != 0))
	case otherResult, structResult:
		return new("")
	case unknownResult:
	}
	return nil
}

// declaration is what is known of a function's type.
type declaration struct {
	resultType
	params    []codeobject.Param
	hasParams bool // params is known, though it may be empty
}

// declarationOf looks up the function at an address of a library in its debug information.
func declarationOf(path, symbol string, address uint64) (declared declaration) {
	defer func() { _ = recover() }() // debug/elf can panic on a damaged file
	file, err := elf.Open(path)
	if err != nil {
		return declared
	}
	defer file.Close()
	if !debugfile.HasInfo(file) {
		separate := debugfile.Open(path, file)
		if separate == nil {
			return declared
		}
		defer separate.Close()
		if file, err = elf.NewFile(separate); err != nil {
			return declared
		}
	}
	debug, err := file.DWARF()
	if err != nil {
		return declared
	}
	entries := debug.Reader()
	unit, err := entries.SeekPC(address)
	if err != nil {
		return declared
	}
	if unit.Tag == dwarf.TagSkeletonUnit {
		if debug = debugfile.Split(path, file, unit); debug == nil {
			return declared
		}
		entries = debug.Reader()
		if unit, _ = entries.Next(); unit == nil {
			return declared
		}
	}
	return declarationInUnit(debug, entries, unit, symbol)
}

// declarationInUnit reads on from a unit's first entry.
func declarationInUnit(debug *dwarf.Data, entries *dwarf.Reader, unit *dwarf.Entry, symbol string) declaration {
	producer, _ := unit.Val(dwarf.AttrProducer).(string)
	var found *dwarf.Entry
	for hasTypes := false; found == nil || !hasTypes && !describesTypes(producer); {
		entry, _ := entries.Next()
		if entry == nil || entry.Tag == dwarf.TagCompileUnit {
			return declaration{}
		}
		hasTypes = hasTypes || entry.Tag == dwarf.TagBaseType
		if defines(debug, entry, symbol) {
			found, hasTypes = entry, hasTypes || attribute(debug, entry, dwarf.AttrType) != nil
		}
		if entry.Tag != dwarf.TagNamespace {
			entries.SkipChildren()
		}
	}
	declared := declaration{resultType: resultType{kind: otherResult, name: "void"}}
	if result := attribute(debug, found, dwarf.AttrType); result != nil {
		declared.resultType = typeAt(debug, result)
	}
	declared.params, declared.hasParams = paramsOf(debug, found)
	return declared
}

// describesTypes reports whether a function that this compiler lists without a type
// returns void. At -g1 GCC lists all so, and clang lists none as external. The last level counts.
func describesTypes(producer string) bool {
	if !strings.HasPrefix(producer, "GNU C") && !strings.HasPrefix(producer, "GNU GIMPLE") {
		return strings.Contains(producer, "clang")
	}
	for _, option := range slices.Backward(strings.Fields(producer)) {
		if level, isDebug := strings.CutPrefix(strings.Replace(option, "-ggdb", "-g", 1), "-g"); isDebug && len(level) <= 1 && level != "z" {
			return level != "0" && level != "1"
		}
	}
	return strings.Contains(producer, " -gdwarf")
}

func defines(debug *dwarf.Data, entry *dwarf.Entry, symbol string) bool {
	if entry.Tag != dwarf.TagSubprogram || entry.Val(dwarf.AttrDeclaration) != nil {
		return false
	}
	name := attribute(debug, entry, dwarf.AttrLinkageName)
	if name == nil {
		name = attribute(debug, entry, dwarf.AttrName)
	}
	return name == symbol && attribute(debug, entry, dwarf.AttrExternal) == true
}

// maxHops ends a chain of references that damaged debug information has made a loop.
const maxHops = 64

// attribute also looks in the declaration that a definition refers to.
func attribute(debug *dwarf.Data, entry *dwarf.Entry, name dwarf.Attr) any {
	for hop := 0; entry != nil && hop < maxHops; hop++ {
		if value := entry.Val(name); value != nil {
			return value
		}
		origin := entry.Val(dwarf.AttrAbstractOrigin)
		if origin == nil {
			origin = entry.Val(dwarf.AttrSpecification)
		}
		entry = entryAt(debug, origin)
	}
	return nil
}

func entryAt(debug *dwarf.Data, reference any) *dwarf.Entry {
	offset, ok := reference.(dwarf.Offset)
	if !ok {
		return nil
	}
	entries := debug.Reader()
	entries.Seek(offset)
	entry, _ := entries.Next()
	return entry
}

// integerKinds are by DW_AT_encoding.
var integerKinds = map[int64]resultKind{2: boolResult, 5: signedResult, 6: signedResult, 7: unsignedResult, 8: unsignedResult, 16: unsignedResult}

// typeAt sees through typedefs, qualifiers and enums.
func typeAt(debug *dwarf.Data, reference any) resultType {
	entry := entryAt(debug, reference)
	for hop := 0; entry != nil && hop < maxHops; hop++ {
		switch entry.Tag {
		case dwarf.TagBaseType:
			name, _ := entry.Val(dwarf.AttrName).(string)
			encoding, _ := entry.Val(dwarf.AttrEncoding).(int64)
			size, _ := entry.Val(dwarf.AttrByteSize).(int64)
			if kind, isInteger := integerKinds[encoding]; isInteger && 0 < size && size <= 8 {
				return resultType{kind: kind, bits: 8 * int(size), name: name}
			}
			return resultType{kind: otherResult, name: name}
		case dwarf.TagPointerType, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType, dwarf.TagPtrToMemberType, dwarf.TagUnspecifiedType:
			return resultType{kind: otherResult, name: "a pointer or reference"}
		case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagArrayType:
			return resultType{kind: structResult, name: "a struct"}
		case dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagVolatileType:
			if entry.Val(dwarf.AttrType) == nil {
				return resultType{kind: otherResult, name: "void"}
			}
		default:
		}
		entry = entryAt(debug, entry.Val(dwarf.AttrType))
	}
	return resultType{}
}
