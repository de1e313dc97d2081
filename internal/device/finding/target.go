package finding

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/spans"
)

const (
	// maxDistance is how far from a buffer an access can be, and still be taken as meant for it.
	maxDistance = 32 << 30
	// nearBytes is the same, for a buffer that no argument points to. Ordinary memory often lies within maxDistance of one.
	nearBytes = 2 << 20
	// nullBytes is the range of addresses that count as null, if no argument explains them.
	nullBytes = 1 << 20
)

// target is the memory that an access was meant for, as a message names it.
type target struct {
	address uint64
	bytes   int64 // of the access
	space   string

	name      string // empty if nothing is near
	indexable bool   // whether name[i] is how the source would spell element i
	element   element
	origin    uint64 // of element 0, which an argument may put within its buffer
	buffer    *Buffer
}

// element is the type of an array's elements. Its size is 0 if that is unknown.
type element struct {
	bytes    int64
	spelling string
}

var bytesElement = element{1, "byte"}

// count says "1,000 floats".
func (e element) count(n int64) string {
	noun := cmp.Or(e.spelling, "element")
	if last := noun[len(noun)-1]; last < 'a' || last > 'z' || last == 's' || last == 'f' || strings.ContainsAny(noun, "_:<") {
		noun += " element"
	}
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

func (l Launch) targetOf(f *driver.Finding) target {
	t := target{address: f.Address, bytes: int64(max(f.Bytes, 1))}
	if f.Space == driver.SharedSpace || f.Space == driver.LocalSpace || f.Space == driver.HeapSpace {
		t.space = " in " + string(f.Space) + " memory"
	}
	switch o := f.Object; {
	case o != driver.Object{}:
		t.origin, t.buffer = o.Base, &Buffer{Base: o.Base, Bytes: o.Bytes}
		if t.name = variableName(oneLine(o.Name)); t.name != "" {
			t.element, t.indexable = l.source(f.File).declaredArray(t.name, f.Line)
		} else if t.name = "a buffer"; f.Space == driver.SharedSpace {
			t.name = "the dynamic array"
		}
		if o.ElementBytes > 0 && int64(o.ElementBytes) != t.element.bytes {
			t.element = element{bytes: int64(o.ElementBytes)}
		}
	case t.space == "":
		l.findBuffer(&t, f.File)
	}
	return t
}

// variableName drops the function or namespace that holds a variable.
func variableName(lowered string) string {
	label := codeobject.Label(lowered)
	return label[strings.LastIndex(label, ":")+1:]
}

// pointers yields the position and value of each argument that may be a pointer.
func (l Launch) pointers(yield func(int, uint64) bool) {
	for i, p := range l.Params {
		mayBe := p.Size == 8 && p.Offset+8 <= len(l.Args) && (p.Kind == codeobject.Pointer || p.Kind == codeobject.Unknown)
		if mayBe && !yield(i, binary.LittleEndian.Uint64(l.Args[p.Offset:])) {
			return
		}
	}
}

// findBuffer takes the access to be meant for the nearest buffer, or for a nearer argument that points to none.
func (l Launch) findBuffer(t *target, file string) {
	buffers := slices.DeleteFunc(l.Buffers(), func(b Buffer) bool {
		for _, value := range l.pointers {
			if spans.Distance(value, b.Base, uint64(b.Bytes)) == 0 {
				return false
			}
		}
		return spans.Distance(t.address, b.Base, uint64(b.Bytes)) > nearBytes
	})
	nearest := func(address uint64) (found *Buffer, least uint64) {
		least = math.MaxUint64
		for i, b := range buffers {
			if d := spans.Distance(address, b.Base, uint64(b.Bytes)); d < least {
				found, least = &buffers[i], d
			}
		}
		return found, least
	}
	buffer, least := nearest(t.address)
	if least < maxDistance {
		t.buffer, t.origin, t.name = buffer, buffer.Base, "a buffer"
	}
	argument, names := -1, l.source(file).paramNames(l.Kernel.Kernel)
	for i, value := range l.pointers {
		switch holder, away := nearest(value); {
		case away == 0 && holder == t.buffer:
			// Of several pointers into one buffer, the last at or before the address is the likeliest.
			if argument < 0 || t.address-value < t.address-t.origin {
				argument, t.origin = i, value
			}
		case away > 0 && (l.Params[i].Kind == codeobject.Pointer || value > math.MaxUint32) && spans.Distance(t.address, value, 0) < min(least, maxDistance):
			argument, t.origin, t.buffer, least = i, value, nil, spans.Distance(t.address, value, 0)
		}
	}
	if argument < 0 {
		if t.buffer != nil && l.PlaceOf != nil {
			if place := l.PlaceOf(t.buffer.Base); place != "" {
				t.name = "the buffer from " + place
			}
		}
		return
	}
	elem := l.Params[argument].Elem
	t.name, t.element = fmt.Sprintf("argument %d", argument+1), element{int64(elem.Size), strings.TrimPrefix(elem.Spelling, "const ")}
	if names != nil && names[argument] != "" {
		t.name, t.indexable = names[argument], true
	}
}

// inElements reports whether the access begins at a whole element.
func (t target) inElements() bool {
	return t.element.bytes > 0 && int64(t.address-t.origin)%t.element.bytes == 0
}

// access says "read of in[1000]", or as much of that as is known.
func (t target) access(op string) string {
	offset := int64(t.address - t.origin)
	if t.bytes > 1 && (!t.inElements() || t.bytes > t.element.bytes) {
		op = fmt.Sprintf("%d-byte %s", t.bytes, op)
	}
	switch {
	case t.name == "":
		return fmt.Sprintf("%s of address %#x", op, t.address)
	case !t.inElements():
		return fmt.Sprintf("%s at offset %d of %s", op, offset, t.name)
	case t.indexable:
		return fmt.Sprintf("%s of %s[%d]", op, t.name, offset/t.element.bytes)
	}
	return fmt.Sprintf("%s of element %d of %s", op, offset/t.element.bytes, t.name)
}

// whyOutside follows access, for one that was out of bounds.
func (t target) whyOutside() string {
	b := t.buffer
	switch {
	case b == nil && t.space != "":
		return ", which is outside every array" + t.space
	case b == nil && t.name != "" && t.origin == 0, b == nil && t.name == "" && t.address < nullBytes:
		return ", through a null pointer"
	case b == nil:
		return ", which is not in device memory"
	case b.Freed:
		return ", which has been freed"
	}
	unit, size, start := t.element, int64(b.Bytes), int64(t.address-b.Base)
	if !t.inElements() || size%unit.bytes != 0 || start%unit.bytes != 0 {
		unit = bytesElement
	}
	whole := "its " + unit.count(size/unit.bytes) + t.space
	if t.origin != b.Base {
		whole = "the " + unit.count(size/unit.bytes) + " of its buffer"
	}
	if start < 0 {
		return fmt.Sprintf(", %s before %s", humanize.Comma(-start/unit.bytes), whole)
	}
	return fmt.Sprintf(", %s past %s", humanize.Comma((start+t.bytes-size+unit.bytes-1)/unit.bytes), whole)
}
