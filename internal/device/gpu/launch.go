package gpu

import (
	"fmt"
	"unsafe"

	"github.com/hiploader/hiploader/hip/driver"
)

// scratch is what launches reuse, so that they allocate nothing. state.launching guards it,
// unless the device is bound to one thread.
type scratch struct {
	words  []uintptr
	params []unsafe.Pointer
	node   Node
}

func (d *device) Launch(l *driver.Launch) error { return d.LaunchAll(unsafe.Slice(l, 1)) }

func (d *device) LaunchAll(launches []driver.Launch) error {
	c := d.checks.Load()
	for i := 0; c != nil && i < len(launches); i++ {
		if m := c.moduleOf(launches[i].Function); m != nil {
			if err := d.launchAll(launches[:i]); err != nil {
				return err
			}
			if err := d.launchChecked(c, m, &launches[i]); err != nil {
				return err
			}
			launches, i = launches[i+1:], -1
		}
	}
	return d.launchAll(launches)
}

func (d *device) launchAll(launches []driver.Launch) error {
	if len(launches) == 0 {
		return nil
	}
	return d.withContext(func() error {
		d.launching.Lock()
		defer d.launching.Unlock()
		for len(launches) > 0 {
			done, err := d.replay(launches)
			if done == 0 && err == nil {
				done, err = 1, d.launch(&launches[0])
			}
			if err != nil {
				return err
			}
			launches = launches[done:]
		}
		return nil
	})
}

func (d *device) launch(l *driver.Launch) error {
	call := d.calls.Launch
	if l.Cooperative {
		call = d.calls.Cooperative // which takes one argument fewer
	}
	err := d.doReusing(call, uintptr(l.Function.Handle),
		uintptr(l.Grid.X), uintptr(l.Grid.Y), uintptr(l.Grid.Z), uintptr(l.Block.X), uintptr(l.Block.Y), uintptr(l.Block.Z),
		uintptr(l.SharedBytes), uintptr(l.Stream), uintptr(d.pointToArgs(l)), 0)
	if refusal, ok := err.(*driver.Error); ok { //nolint:errorlint // do wraps nothing
		return fmt.Errorf("%s: %w", l.Function.Label, refusal)
	}
	return err
}

// pointToArgs makes the array of pointers that the vendors take.
func (d *device) pointToArgs(l *driver.Launch) unsafe.Pointer {
	d.params = d.params[:0]
	for _, offset := range l.Function.Offsets {
		d.params = append(d.params, unsafe.Add(unsafe.Pointer(unsafe.SliceData(l.Args)), offset))
	}
	return unsafe.Pointer(unsafe.SliceData(d.params))
}

// doReusing is like do, but allocates nothing. What args point to must be kept alive by d.
func (d *device) doReusing(call Call, args ...uintptr) error {
	d.words = append(d.words[:0], args...)
	return d.do(call, d.words...)
}
