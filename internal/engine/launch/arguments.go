package launch

import (
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/internal/array"
	"github.com/hiploader/hiploader/internal/array/npy"
)

// describeArguments converts scalars and opens files, so that mistakes are
// found before any data moves.
func (r *run) describeArguments() error {
	params, args := r.kernel.Params(), r.check.Args
	if len(params) != len(args) {
		return fmt.Errorf("%s: expected %d arguments (%s), given %d", r.kernel.Name(), len(params), codeobject.SpellParams(params), len(args))
	}
	r.args = make([]any, len(args))
	for i := range args {
		if err := r.describeArgument(i, &args[i], params[i].Type); err != nil {
			return fmt.Errorf("%s: argument %d: %w", r.kernel.Name(), i+1, err)
		}
	}
	for _, setting := range r.check.Set {
		if err := r.describeSetting(setting); err != nil {
			return fmt.Errorf("set %s: %w", setting.global, err)
		}
	}
	return nil
}

func (r *run) describeArgument(position int, arg *Arg, param codeobject.Type) (err error) {
	switch {
	case arg.null:
	case arg.raw != nil:
		r.args[position] = hip.Bytes(arg.raw)
	case arg.number != nil:
		scalar, err := convert(arg.number, param)
		if err != nil {
			return fmt.Errorf("expected %s, but %w", param.Spell(), err)
		}
		r.args[position] = goTypes[scalar.Type.String()].scalar(scalar.Bytes)
	default:
		b := &buffer{arg: arg, position: position}
		r.buffers = append(r.buffers, b)
		return r.describeBuffer(b)
	}
	return nil
}

func (r *run) describeBuffer(b *buffer) (err error) {
	if b.arg.isNew() {
		b.contents, err = b.arg.contents(r.check.Seed, b.position)
	} else {
		b.contents, err = r.open(b.arg.path)
	}
	if err != nil {
		return err
	}
	if b.arg.save != "" {
		if err := unix.Access(filepath.Dir(b.arg.save)+"/", unix.W_OK); err != nil {
			return fmt.Errorf("cannot save %s: its folder: %w", b.arg.save, err)
		}
	}
	switch want := b.arg.want; {
	case want == nil:
	case want.number != nil:
		scalar, err := want.number.As(b.contents.Type)
		if err != nil {
			return fmt.Errorf("want: %w", err)
		}
		b.want = new(array.Filled(scalar, b.contents.Shape))
	default:
		wanted, err := r.open(want.path)
		if err != nil {
			return err
		}
		if err := array.Comparable(b.contents, wanted); err != nil {
			return fmt.Errorf("want=%s: %w", want.path, err)
		}
		b.want = &wanted
	}
	return nil
}

func (r *run) open(path string) (array.Array, error) {
	file, err := npy.Open(path)
	if err != nil {
		return array.Array{}, err
	}
	r.undo = append(r.undo, file.Close)
	return file.Array, nil
}

func (r *run) describeSetting(setting Setting) error {
	memory, err := hip.Global[byte](r.module, setting.global)
	if err != nil {
		return err
	}
	declared := r.typeOfGlobal(setting.global)
	elem, known := numeric(declared)
	var contents array.Array
	switch {
	case setting.raw != nil:
		contents, known = array.Of(setting.raw), false
	case setting.number != nil:
		scalar, err := convert(setting.number, declared)
		if err != nil {
			return err
		}
		contents = array.Filled(scalar, nil)
	default:
		if contents, err = r.open(setting.path); err != nil {
			return err
		}
	}
	onlySignDiffers := elem.Exact() && contents.Type.Exact() && elem.Size == contents.Type.Size
	if known && contents.Type != elem && !onlySignDiffers {
		return fmt.Errorf("expected %s, given %v", declared.Spell(), contents.Type)
	}
	if contents.Bytes() != memory.Len() {
		return fmt.Errorf("the variable has %d bytes, and the value has %d", memory.Len(), contents.Bytes())
	}
	r.buffers = append(r.buffers, &buffer{contents: contents, memory: memory})
	return nil
}
