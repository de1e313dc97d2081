package argument

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/internal/array"
	"github.com/hiploader/hiploader/internal/array/npy"
	"github.com/hiploader/hiploader/internal/array/shm"
)

// Limiter runs one request to a device within the check's time limit. Reading
// files and comparing happen outside it, so they do not count against the limit.
type Limiter func(ctx context.Context, work func(context.Context) error) error

// Binding is a List on a device, for the length of one run.
type Binding struct {
	// Values are the arguments as package hip takes them, once Upload has returned.
	Values []any
	// Allocate, if set, makes the buffers of a function's arguments, which are not freed. host asks for ordinary memory.
	// snapshot asks for a copy that is made as each run ends. If one is returned as result, it is judged in place of memory.
	Allocate func(ctx context.Context, position, bytes int, host, snapshot bool) (memory, result *hip.Buffer[byte], err error)

	list    *List
	dev     *hip.Device
	limit   Limiter
	buffers []*buffer // of arguments, and then of globals
	closers []func() error
	run     int // the timed run that the buffers are set for, from 1, or else 0
}

// On starts a Binding. Call BindParams and BindGlobals, which find mistakes before
// any data moves, then Upload, then Judge after the code has run, and last Close.
func (l *List) On(dev *hip.Device, limit Limiter) *Binding {
	return &Binding{list: l, dev: dev, limit: limit}
}

// Close frees the buffers and closes the files.
func (b *Binding) Close() (err error) {
	for _, buf := range b.buffers {
		// The memory may go to another candidate, which must not find an answer in it.
		if b.list.results() != nil && buf.arg != nil && buf.memory != nil {
			err = cmp.Or(err, buf.memory.Fill(0))
		}
	}
	for _, release := range slices.Backward(b.closers) {
		err = cmp.Or(err, release())
	}
	return err
}

// BindParams converts scalars to the parameters' types, and opens the files.
func (b *Binding) BindParams(params []codeobject.Param) error {
	args := b.list.Args
	if len(params) != len(args) {
		return fmt.Errorf("expected %d arguments (%s), given %d", len(params), codeobject.SpellParams(params), len(args))
	}
	b.Values = make([]any, len(args))
	for i := range args {
		if err := b.bindArgument(i, &args[i], params[i].Type); err != nil {
			return fmt.Errorf("argument %d: %w", i+1, err)
		}
	}
	return nil
}

// BindGlobals finds the variables to be set in module. typeOf may give the zero Type.
func (b *Binding) BindGlobals(module *hip.Module, typeOf func(global string) codeobject.Type) error {
	for _, setting := range b.list.Set {
		if err := b.bindGlobal(module, setting, typeOf(setting.global)); err != nil {
			return fmt.Errorf("set %s: %w", setting.global, err)
		}
	}
	return nil
}

// MoveGlobals finds the variables again, in a new copy of their module. Restore then sets them.
func (b *Binding) MoveGlobals(module *hip.Module) (err error) {
	for _, buf := range b.buffers {
		if buf.arg == nil && err == nil {
			buf.memory, err = hip.Global[byte](module, buf.global)
		}
	}
	return err
}

func (b *Binding) bindArgument(position int, arg *Arg, param codeobject.Type) (err error) {
	switch {
	case arg.null:
	case arg.raw != nil:
		b.Values[position] = hip.Bytes(arg.raw)
	case arg.number != nil:
		scalar, err := convert(arg.number, param)
		if err != nil {
			return fmt.Errorf("expected %s, but %w", param.Spell(), err)
		}
		b.Values[position] = goTypes[scalar.Type.String()].scalar(scalar.Bytes)
	default:
		buf := &buffer{arg: arg, position: position, order: slices.Index(b.list.buffers(), arg)}
		if pointsToConst(param) {
			buf.constant = param.Spelling
		}
		b.buffers = append(b.buffers, buf)
		return cmp.Or(b.bindBuffer(buf), checkFP8(buf.contents.Type, param))
	}
	return nil
}

func (b *Binding) bindBuffer(buf *buffer) (err error) {
	if buf.arg.host && b.Allocate == nil {
		return errors.New("a kernel cannot read ordinary memory, so host is only for the argument of a function")
	}
	if buf.arg.isNew() {
		buf.contents, err = buf.arg.contents(b.list.Seed)
	} else {
		buf.contents, err = b.open(buf.arg.path)
	}
	if err != nil {
		return err
	}
	if buf.arg.save != "" && !shm.IsName(buf.arg.save) {
		if err := unix.Access(filepath.Dir(buf.arg.save)+"/", unix.W_OK); err != nil {
			return fmt.Errorf("cannot save %s: its folder: %w", buf.arg.save, err)
		}
	}
	switch want := buf.arg.want; {
	case want == nil || want.reference:
	case want.number != nil:
		scalar, err := want.number.As(buf.contents.Type)
		if err != nil {
			return fmt.Errorf("want: %w", err)
		}
		buf.want = &expected{Array: array.Filled(scalar, buf.contents.Shape), scale: new(array.ScaleOfOne(scalar))}
	default:
		wanted, err := b.open(want.path)
		if err != nil {
			return err
		}
		if err := array.Comparable(buf.contents, wanted); err != nil {
			return fmt.Errorf("want=%s: %w", want.path, err)
		}
		buf.want = &expected{Array: wanted}
	}
	return nil
}

func (b *Binding) open(path string) (array.Array, error) {
	if shm.IsName(path) {
		return b.list.Shared.Open(path)
	}
	file, err := npy.Open(path)
	if err != nil {
		return array.Array{}, err
	}
	b.closers = append(b.closers, file.Close)
	return file.Array, nil
}

func (b *Binding) bindGlobal(module *hip.Module, setting Setting, declared codeobject.Type) error {
	memory, err := hip.Global[byte](module, setting.global)
	if err != nil {
		return err
	}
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
		if contents, err = b.open(setting.path); err != nil {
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
	b.buffers = append(b.buffers, &buffer{global: setting.global, contents: contents, memory: memory})
	return nil
}
