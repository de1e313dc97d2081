package argument

import (
	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/internal/array"
)

// Given describes the parameters as far as the arguments themselves say, for a function whose library does not record them.
// A number without a suffix has the zero Type.
func (l *List) Given() []codeobject.Param {
	params := make([]codeobject.Param, len(l.Args))
	for i, arg := range l.Args {
		switch {
		case arg.null || arg.isBuffer():
			params[i].Type = codeobject.Type{Kind: codeobject.Pointer, Size: 8}
		case arg.raw != nil:
			params[i].Type = codeobject.Type{Kind: codeobject.Named, Size: len(arg.raw)}
		case arg.number.Type != array.Type{}:
			params[i].Type = codeobject.Type{Kind: codeobject.Named, Size: arg.number.Type.Size}
			for kind, class := range classes {
				if class == arg.number.Type.Class && kind != codeobject.Char {
					params[i].Kind = kind
				}
			}
		}
	}
	return params
}
