package codeobject

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/scanner"
	"unicode"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/round"
)

var errUnknownFormat = errors.New("it is not ELF, PTX, a fatbin or an offload bundle")

func readPTX(data []byte) (*Object, error) {
	text := bytes.TrimRight(bytes.TrimPrefix(data, []byte("\ufeff")), "\x00")
	var notes Notes
	if rest, ok := bytes.CutPrefix(text, []byte(notesComment)); ok {
		var line []byte
		var err error
		line, text, _ = bytes.Cut(rest, []byte("\n"))
		if notes, err = parseNotes(line); err != nil {
			return nil, err
		}
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errUnknownFormat
	}
	p := newPTXParser(text)
	if p.token != ".version" {
		return nil, errUnknownFormat
	}
	object := p.module()
	if p.err != nil {
		return nil, p.err
	}
	object.Image = slices.Concat(text, []byte{0})
	return object, object.describe(notes)
}

// ptxParser reads declarations, and skips the instructions between them.
type ptxParser struct {
	scanner scanner.Scanner
	token   string // empty at the end, and after an error
	err     error
	shared  map[string]int // sizes of the module's own shared variables
}

func newPTXParser(text []byte) *ptxParser {
	p := &ptxParser{shared: map[string]int{}}
	p.scanner.Init(bytes.NewReader(text))
	p.scanner.Mode = scanner.ScanIdents | scanner.ScanStrings | scanner.ScanComments | scanner.SkipComments
	p.scanner.IsIdentRune = func(r rune, _ int) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_$%.", r)
	}
	p.scanner.Error = func(*scanner.Scanner, string) {} // Go's rules for escapes are not PTX's
	p.next()
	return p
}

// next returns the current token and moves on.
func (p *ptxParser) next() string {
	token := p.token
	p.token = ""
	if p.err == nil && p.scanner.Scan() != scanner.EOF {
		p.token = p.scanner.TokenText()
	}
	return token
}

func (p *ptxParser) accept(token string) bool {
	return p.token == token && p.next() != ""
}

func (p *ptxParser) fail(expected string) {
	if p.err == nil {
		p.err = fmt.Errorf("PTX line %d: expected %s; it is truncated or corrupt", p.scanner.Line, expected)
	}
	p.token = ""
}

func (p *ptxParser) expect(token string) {
	if !p.accept(token) {
		p.fail(token)
	}
}

func (p *ptxParser) number() int {
	n, err := strconv.ParseUint(strings.TrimSuffix(p.next(), "U"), 0, 40)
	if err != nil {
		p.fail("a number")
	}
	return int(n)
}

func (p *ptxParser) module() *Object {
	object := &Object{Format: FormatPTX, Target: driver.Target{Backend: driver.NVIDIA, WarpSize: nvidiaWarpSize}}
	for previous := ""; p.token != ""; {
		token := p.next()
		switch token {
		case ".target":
			object.Arch = strings.Replace(p.next(), "sm_", "compute_", 1)
		case ".entry":
			if kernel, defined := p.entry(); defined {
				object.Kernels = append(object.Kernels, kernel)
			}
		case ".global", ".const":
			if v := p.variable(); previous != ".extern" && v.Size > 0 && !isNVIDIAInternal(v.name) {
				object.Globals = append(object.Globals, Global{Name: v.name, Size: v.Size})
			}
		case ".shared":
			v := p.variable()
			p.shared[v.name] = v.Size
		case "{":
			p.body()
		}
		previous = token
	}
	if _, ok := parseNVIDIAArch(object.Arch); !ok {
		p.fail("a .target")
	}
	sortKernels(object.Kernels)
	return object
}

func (p *ptxParser) entry() (kernel Kernel, defined bool) {
	kernel.Name = p.next()
	if p.accept("(") {
		for end := 0; p.accept(".param"); p.accept(",") {
			v := p.variable()
			param := Param{Offset: round.Up(end, v.alignment), Type: v.Type}
			kernel.Params, end = append(kernel.Params, param), param.Offset+param.Size
		}
		p.expect(")")
	}
	for p.token != "{" && p.token != ";" && p.token != "" {
		switch directive := p.next(); directive {
		case ".maxntid", ".reqntid":
			shape := [3]int{p.number(), 1, 1}
			for i := 1; i < len(shape) && p.accept(","); i++ {
				shape[i] = p.number()
			}
			kernel.limitBlock(shape, directive == ".reqntid")
		case ".pragma":
			p.next()
			p.expect(";")
		}
	}
	if p.accept(";") {
		return kernel, false
	}
	p.expect("{")
	kernel.StaticShared = p.body()
	return kernel, true
}

// body skips to the end of a block, and sums the shared memory that it names.
func (p *ptxParser) body() (sharedBytes int) {
	used := map[string]bool{}
	for depth := 1; depth > 0; {
		switch token := p.next(); token {
		case "":
			p.fail("}")
			return 0
		case "{":
			depth++
		case "}":
			depth--
		case ".shared":
			v := p.variable()
			sharedBytes = round.Up(sharedBytes, v.alignment) + v.Size
		default:
			if size := p.shared[token]; size > 0 && !used[token] {
				used[token] = true
				sharedBytes += size
			}
		}
	}
	return sharedBytes
}

type ptxVariable struct {
	Type
	name      string
	alignment int
}

// variable reads a declaration from after its state space.
func (p *ptxParser) variable() ptxVariable {
	var v ptxVariable
	lanes := 1
	for strings.HasPrefix(p.token, ".") {
		for word := range strings.SplitSeq(p.next()[1:], ".") {
			switch word {
			case "align":
				if alignment := p.number(); v.Kind != Pointer { // after .ptr it is that of the target
					v.alignment = alignment
				}
			case "attribute":
				p.skipParentheses()
			case "ptr":
				v.Kind = Pointer
			case "v2", "v4":
				lanes = int(word[1] - '0')
			default:
				if scalar, ok := ptxTypes[word]; ok {
					v.Type = scalar
				}
			}
		}
	}
	v.name = p.next()
	v.Size *= lanes
	if v.alignment == 0 {
		v.alignment = max(v.Size, 1)
	}
	for p.accept("[") {
		length := 0
		if p.token != "]" {
			length = p.number()
		}
		v.Kind, v.Size = ByValue, v.Size*length
		p.expect("]")
	}
	return v
}

func (p *ptxParser) skipParentheses() {
	p.expect("(")
	for depth := 1; depth > 0 && p.token != ""; {
		switch p.next() {
		case "(":
			depth++
		case ")":
			depth--
		}
	}
}

// ptxTypes says what a type tells of a parameter. Compilers write every integer
// as unsigned, a pointer as a 64-bit integer, and at times a float as bits.
var ptxTypes = map[string]Type{
	"b8": {Kind: ByValue, Size: 1}, "u8": {Kind: ByValue, Size: 1}, "s8": {Kind: ByValue, Size: 1},
	"b16": {Kind: ByValue, Size: 2}, "u16": {Kind: ByValue, Size: 2}, "s16": {Kind: ByValue, Size: 2},
	"b32": {Kind: ByValue, Size: 4}, "u32": {Kind: ByValue, Size: 4}, "s32": {Kind: ByValue, Size: 4},
	"b64": {Size: 8}, "u64": {Size: 8}, "s64": {Size: 8},
	"f16": {Kind: Float, Size: 2}, "f32": {Kind: Float, Size: 4}, "f64": {Kind: Float, Size: 8},
	"f16x2": {Kind: ByValue, Size: 4}, "b128": {Kind: ByValue, Size: 16},
}
